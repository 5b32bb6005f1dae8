"""Tables as people save them: CSV with any usual separator, or xlsx, perhaps under a title."""

import contextlib
import csv
import io
import math
import re
import sys
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from pathlib import Path

from infosurf.errors import InputError

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 30
_LISTED = 12
_END = "\uffff"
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


@dataclass(frozen=True)
class Row:
    """A line's cells by folded column name. `place` names the file and the row, for messages."""

    place: str
    cells: dict[str, str]
    separator: str

    def fail(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}")

    def label(self, column: str) -> str:
        """A cell as a key, whatever its letter case or the spelling of a whole number."""
        return as_label(self.cells.get(column, ""))

    def is_blank(self, column: str) -> bool:
        return self.label(column) in _BLANKS

    def required(self, column: str) -> str:
        if self.is_blank(column):
            raise self.fail(f"the column {column!r} is empty. Fill it in, or delete the row.")
        return self.label(column)

    def name(self, column: str) -> str:
        """A cell that must not be blank, as it was written."""
        self.required(column)
        return self.cells[column]

    def number(self, column: str) -> float:
        """Decimal commas, fractions and percentages are read; a comma that may mark thousands is not."""
        text = self.name(column)
        if self.separator != ";" and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
            raise self.fail(
                f"{column} is {text}, which may be thousands or decimals. Write it without the comma."
            )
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
        return repr(anonymous(self.cells[column]))


@dataclass(frozen=True)
class Sheet:
    """`columns` are folded; `spelt` has each as the file wrote it."""

    name: str
    columns: list[str]
    rows: list[Row]
    spelt: dict[str, str]

    def listed(self, columns: Sequence[str]) -> str:
        """Some columns' names, for a message."""
        names = [anonymous(self.spelt.get(column, column)) for column in columns[:_LISTED]]
        return ", ".join(names) + (f" and {len(columns) - _LISTED} more" if len(columns) > _LISTED else "")

    def require(self, columns: Iterable[str], remedy: str) -> None:
        if missing := [column for column in columns if column not in self.columns]:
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


def anonymous(text: str) -> str:
    """Text without anything that looks like an e-mail address or an MTurk or Prolific worker id."""
    return _PERSONAL.sub("(withheld)", text)


def read_sheets(path: Path, is_header: Callable[[Sequence[str]], bool], expected: str) -> list[Sheet]:
    """The file's tables: each begins at the first row whose folded cells `is_header` accepts."""
    name = anonymous(str(path))
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            tables = [(f"{name}, sheet {title}", iter(rows), "") for title, rows in _workbook(path)]
        else:
            text = path.read_text(encoding="utf-8-sig", errors="backslashreplace")
            tables = [(name, _lines(name, text, separator), separator) for separator in _SEPARATORS]
        sheets = [sheet for table in tables if (sheet := _sheet(*table, is_header))]
    except (OSError, csv.Error, zipfile.BadZipFile, KeyError) as error:
        raise InputError(f"{name}: cannot be read ({error}). Give a CSV or xlsx file.") from error
    if not sheets:
        raise InputError(
            f"{name}: no row names the columns. Expected {expected}, saved as UTF-8 CSV or as xlsx."
        )
    if not any(sheet.rows for sheet in sheets):
        raise InputError(f"{name}: has a header but no rows.")
    return sheets


def _lines(name: str, text: str, separator: str) -> Iterator[list[str]]:
    """The rows of CSV text. A last line of our own shows whether an open quote has swallowed the rest."""
    csv.field_size_limit(min(sys.maxsize, 2**31 - 1))  # To the wrong separator, a whole line is one cell.
    reader = csv.reader(io.StringIO(f"{text}\n{_END}"), delimiter=separator, skipinitialspace=True)
    for number, cells in enumerate(reader, 1):
        if cells == [_END]:
            return
        if cells and cells[-1].endswith(_END):
            raise _OpenQuote(f"{name}, row {number}: opens a quote that is never closed. Close it.")
        yield cells


class _OpenQuote(InputError):
    pass


def _sheet(
    name: str, lines: Iterator[list[str]], separator: str, is_header: Callable[[Sequence[str]], bool]
) -> Sheet | None:
    numbered = ((number, [_clean(cell) for cell in cells]) for number, cells in enumerate(lines, 1))
    header = None
    with contextlib.suppress(_OpenQuote):  # Before a header is found, the separator may be the wrong one.
        header = next((c for _, c in islice(numbered, _TITLE_ROWS) if is_header([*map(fold, c)])), None)
    if header is None:
        return None
    columns = [*map(fold, header)]
    if twice := [column for column, count in Counter(columns).items() if column and count > 1]:
        raise InputError(f"{name}: two columns are called {min(twice)!r}. Rename or delete one.")
    rows = []
    for number, cells in numbered:
        if any(cells[len(columns) :]):
            raise InputError(
                f"{name}, row {number}: has more cells than the header. Quote any that hold {separator!r}."
            )
        is_comment = bool(cells) and cells[0].startswith("# ")
        if any(cells) and cells != header and not is_comment:
            named = dict(zip(columns, cells, strict=False))
            named.pop("", None)
            rows.append(Row(f"{name}, row {number}", named, separator))
    return Sheet(name, columns, rows, dict(zip(columns, header, strict=True)))


def _clean(cell: str) -> str:
    """Strip padding, and the apostrophe that keeps a spreadsheet from reading text as a formula."""
    cell = unicodedata.normalize("NFKC", cell).strip().strip("\ufeff\u200b\x1a\0")
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell


def _workbook(path: Path) -> list[tuple[str, list[list[str]]]]:
    import openpyxl

    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        for sheet in book:
            sheet.reset_dimensions()  # Some programs record a sheet's size wrongly.
        return [(s.title, [["" if c is None else str(c) for c in row] for row in s.values]) for s in book]


@lru_cache(maxsize=4096)
def _number(text: str) -> float:
    plain = text.replace(",", ".").replace("−", "-").removesuffix("%").strip()
    try:
        return float(Fraction(plain) if "/" in plain else plain) / (100 if text.endswith("%") else 1)
    except (ValueError, ArithmeticError):
        return math.nan
