"""A table of text, whose cells are read as labels, numbers and flags.

A column holds each of its distinct texts once. So a function of a `Row` is called once for each distinct
combination of the cells that it reads, and a long table costs little more than a short one.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from infosurf.errors import InputError

Value = TypeVar("Value")
_LISTED = 12
_BLANKS = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", ".", "?", "\\n"])
_TRUTH = {
    "1": True,
    "true": True,
    "yes": True,
    "y": True,
    "t": True,
    "0": False,
    "false": False,
    "no": False,
    "n": False,
    "f": False,
}
_PERSONAL = re.compile(r"\S+@\S+|(?<![A-Za-z0-9])(A[A-Z0-9]{9,}|[0-9a-f]{24})(?![A-Za-z0-9])")


@dataclass(frozen=True, eq=False)
class Coded(Generic[Value]):
    """A long list, as `values` and each entry's place among them."""

    values: list[Value]
    codes: np.ndarray

    def array(self, kind: Any = np.int64) -> np.ndarray:
        return np.array(self.values, kind)[self.codes]

    def take(self, places: np.ndarray) -> "Coded[Value]":
        return Coded(self.values, self.codes[places])


def cases(*codes: np.ndarray) -> Coded[int]:
    """The distinct combinations of some arrays of whole numbers, each as the place where it first stands.

    >>> found = cases(np.array([5, 2, 5, 5]), np.array([0, 0, 0, 1]))
    >>> found.values, found.codes.tolist()
    ([0, 1, 3], [0, 1, 0, 2])
    """
    from pandas import factorize

    keys, span = np.zeros(len(codes[0]), np.int64), 1
    for own in codes:
        least = int(own.min(initial=0))
        if span * (width := int(own.max(initial=0)) - least + 1) > 2**62:
            keys, span = factorize(keys)[0], len(keys)
        keys, span = keys * width + own - least, span * width
    keys = factorize(keys)[0]
    return Coded(np.flatnonzero(np.diff(np.maximum.accumulate(keys), prepend=-1)).tolist(), keys)


def column_of(cells: Any) -> Coded[str]:
    """From an array or Series of texts or other values."""
    from pandas import factorize

    # A missing value has the code -1, and so the last text.
    codes, distinct = (cells.codes, cells.categories) if hasattr(cells, "categories") else factorize(cells)
    return Coded([*(clean(str(cell)) for cell in np.asarray(distinct)), ""], codes)


class Row(NamedTuple):
    """One line of a sheet. Columns go by their folded names, and one that is not there is empty."""

    sheet: "Sheet"
    at: int

    @property
    def place(self) -> str:
        """The file and the row, for messages."""
        return f"{self.sheet.name}, row {self.sheet.numbers[self.at]}"

    def text(self, column: str) -> str:
        own = self.sheet.cells.get(column)
        return own.values[own.codes[self.at]] if own else ""

    def fail(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}")

    def label(self, column: str) -> str:
        """A cell as a key, whatever its letter case or the spelling of a whole number."""
        return as_label(self.text(column))

    def is_blank(self, column: str) -> bool:
        return self.label(column) in _BLANKS

    def required(self, column: str) -> str:
        if self.is_blank(column):
            raise self.fail(f"the column {column!r} is empty. Fill it in, or delete the row.")
        return self.label(column)

    def name(self, column: str) -> str:
        """A cell that must not be blank, as it was written."""
        self.required(column)
        return self.text(column)

    def number(self, column: str) -> float:
        """Decimal commas, fractions and percentages are read. A mark that may part thousands is refused."""
        text = self.name(column)
        if grouped := re.fullmatch(r"-?[1-9]\d{0,2}([,.])\d{3}", text):
            mark = "point" if grouped[1] == "." else "comma"
            if self.sheet.has_decimal_commas if mark == "point" else self.sheet.separator != ";":
                problem = f"{column} is {text}, which may be thousands or decimals"
                raise self.fail(f"{problem}. Write it without the {mark}.")
        if not math.isfinite(number := _number(text)):
            raise self.fail(f"{column} is {self.quote(column)}, which is not a number. Correct it.")
        return number

    def count(self, column: str) -> int:
        """A whole number from 1."""
        if (number := self.number(column)) % 1 or number < 1:
            raise self.fail(f"{column} is {number:g}. Use whole numbers, counting from 1.")
        return int(number)

    def flag(self, column: str) -> bool:
        if not self.is_blank(column) and self.label(column) not in _TRUTH:
            raise self.fail(f"{column} is {self.quote(column)}. Use 1 or 0.")
        return _TRUTH.get(self.label(column), False)

    def quote(self, column: str) -> str:
        return repr(anonymous(self.text(column)))


@dataclass(frozen=True, eq=False)
class Sheet:
    """`cells` go by folded names, and `spelt` has each as the file wrote it. `numbers` name the rows."""

    name: str
    cells: Mapping[str, Coded[str]]
    numbers: np.ndarray
    spelt: Mapping[str, str] = field(default_factory=dict)
    separator: str = ""

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def has_decimal_commas(self) -> bool:
        return any(re.fullmatch(r"-?\d+,\d+", text) for own in self.cells.values() for text in own.values)

    @cached_property
    def columns(self) -> list[str]:
        return list(self.cells)

    @property
    def rows(self) -> list[Row]:
        return [Row(self, at) for at in range(len(self))]

    def codes(self, column: str) -> np.ndarray:
        """Equal for rows that have the same text there."""
        return self.cells[column].codes if column in self.cells else np.zeros(len(self), np.int64)

    def each(self, column: str, read: Callable[[Row, str], Value], rows: Any = ...) -> Coded[Value]:
        """What `read` makes of one column in all the rows, or in those of an array of their places."""
        places = np.arange(len(self))[rows]
        found = cases(self.codes(column)[places].ravel())
        values = [read(Row(self, at), column) for at in places.ravel()[found.values].tolist()]
        return Coded(values, found.codes.reshape(places.shape))

    def take(self, rows: np.ndarray) -> "Sheet":
        cells = {name: own.take(rows) for name, own in self.cells.items()}
        return replace(self, cells=cells, numbers=self.numbers[rows])

    def with_column(self, name: str, cells: Coded[str]) -> "Sheet":
        return replace(self, cells={**self.cells, name: cells})

    def listed(self, columns: Sequence[str]) -> str:
        """Some columns' names, for a message."""
        names = [anonymous(self.spelt.get(column, column)) for column in columns[:_LISTED]]
        return ", ".join(names) + (f" and {len(columns) - _LISTED} more" if len(columns) > _LISTED else "")

    def require(self, columns: Iterable[str], remedy: str) -> None:
        if missing := [column for column in columns if column not in self.cells]:
            raise InputError(f"{self.name}: has no column {missing[0]!r}. {remedy}")


def fold(name: str) -> str:
    """A column's name, whatever its case, spaces and hyphens."""
    return re.sub(r"[\s\-]+", "_", name.strip().casefold())


@lru_cache(maxsize=4096)
def as_label(text: str) -> str:
    """
    >>> as_label("Go"), as_label("3.0"), as_label("007")
    ('go', '3', '007')
    """
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text.casefold())


def natural_order(label: str) -> list[str | float]:
    """A key by which numbers within labels go by their size.

    >>> sorted(["t10", "t9", "0.5", "0.25"], key=natural_order)
    ['0.25', '0.5', 't9', 't10']
    """
    return [float(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+(?:\.\d+)?)", label))]


def anonymous(text: str) -> str:
    """Text without anything that looks like an e-mail address or an MTurk or Prolific worker id."""
    return _PERSONAL.sub("(withheld)", text)


def clean(cell: str) -> str:
    """Strip padding, and the apostrophe that keeps a spreadsheet from reading text as a formula."""
    cell = unicodedata.normalize("NFKC", cell).strip().strip("\ufeff\u200b\x1a\0")
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell


@lru_cache(maxsize=4096)
def _number(text: str) -> float:
    plain = text.replace(",", ".").replace("−", "-").removesuffix("%").strip()
    try:
        return float(Fraction(plain) if "/" in plain else plain) / (100 if text.endswith("%") else 1)
    except (ValueError, ArithmeticError):
        return math.nan
