"""Tables as people keep them: CSV with any usual separator, xlsx, z-Tree's, Stata's, and DataFrames."""

import csv
import io
import re
import struct
import sys
import zipfile
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from infosurf.errors import InputError
from infosurf.files import ztree
from infosurf.files.tabular import Coded, Row, Sheet, anonymous, clean, column_of, fold

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = "str | PathLike[str] | DataFrame"
IsHeader = Callable[[Sequence[str]], bool]

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 30
_SPARE = 4
"""A row may have so many empty cells more than any of the first."""


def name_of(source: Source) -> str:
    return anonymous(str(source)) if isinstance(source, str | PathLike) else "the DataFrame"


def read_sheets(source: Source, is_header: IsHeader, expected: str) -> list[Sheet]:
    """Its tables: each begins at the first row whose folded cells `is_header` accepts."""
    name = name_of(source)
    try:
        sheets = list(_sheets(name, source, is_header))
    except InputError:
        raise
    except (OSError, csv.Error, zipfile.BadZipFile, KeyError, ValueError, struct.error) as error:
        raise InputError(f"{name}: cannot be read ({error}). Give a CSV, xlsx or Stata file.") from error
    if not sheets:
        saved = ", saved as UTF-8 CSV or as xlsx" if isinstance(source, str | PathLike) else ""
        raise InputError(f"{name}: no row names the columns. Expected {expected}{saved}.")
    if not any(map(len, sheets)):
        raise InputError(f"{name}: has a header but no rows.")
    return sheets


def _sheets(name: str, source: Source, is_header: IsHeader) -> Iterator[Sheet]:
    if not isinstance(source, str | PathLike):
        yield from _of_frame(name, source, is_header)
    elif (path := Path(source)).suffix.lower() == ".dta":
        from pandas import read_stata

        yield from _of_frame(name, read_stata(path).rename(lambda at: at + 1), is_header)
    elif path.suffix.lower() in (".xlsx", ".xlsm"):
        for title, rows in _workbook(path):
            yield from _of_rows(f"{name}, sheet {title}", rows, is_header)
    else:
        text = path.read_text(encoding="utf-8-sig", errors="backslashreplace")
        stream = io.StringIO(text)
        for separator in _SEPARATORS:
            yield from _of_text(name, stream, separator, is_header)


def _of_frame(name: str, frame: "DataFrame", is_header: IsHeader) -> Iterator[Sheet]:
    """Rows go by their labels, or else by their places from 0. A named index counts among the columns."""
    if not hasattr(frame, "reset_index"):
        raise InputError(f"data: expected a file's path or a DataFrame, not {type(frame).__name__}.")
    if any(frame.index.names):
        frame = frame.reset_index([level for level in frame.index.names if level and level not in frame])
    header = [clean(str(column)) for column in frame.columns]
    is_numbered = frame.index.dtype.kind == "i" and frame.index.is_unique
    if is_header([*map(fold, header)]):
        numbers = frame.index.to_numpy() if is_numbered else np.arange(len(frame))
        columns = [
            own.map(str, na_action="ignore") if own.dtype == object else own for _, own in frame.items()
        ]
        yield _sheet(name, header, columns, numbers, "")


def _of_rows(name: str, rows: list[list[str]], is_header: IsHeader) -> Iterator[Sheet]:
    number, header = _header(rows, is_header)
    if ztree.is_header([*map(fold, header)]):
        for header, numbers, own in ztree.treatments(name, enumerate(rows, 1)):
            yield _sheet(name, header, np.array(own, object).T, np.array(numbers), "")
    elif header:
        columns = [np.array(own[1:], object) for own in zip_longest(*rows[number - 1 :], fillvalue="")]
        yield _sheet(name, header, columns, np.arange(number, len(rows)) + 1, "")


def _of_text(name: str, text: io.StringIO, separator: str, is_header: IsHeader) -> Iterator[Sheet]:
    import pandas as pd

    def rows() -> Iterator[list[str]]:
        text.seek(0)
        return csv.reader(text, delimiter=separator, skipinitialspace=True)

    csv.field_size_limit(min(sys.maxsize, 2**31 - 1))  # To the wrong separator, a whole line is one cell.
    number, header = _header(rows(), is_header)
    if ztree.is_header([*map(fold, header)]):
        yield from _of_rows(name, list(rows()), is_header)
    elif header:
        width = max(map(len, islice(rows(), number + _TITLE_ROWS))) + _SPARE
        deque(islice(rows(), number - 1), 0)
        options = {
            "dtype": "category",
            "na_filter": False,
            "skip_blank_lines": False,
            "skipinitialspace": True,
        }
        try:
            frame = pd.read_csv(text, sep=separator, names=range(width), low_memory=False, **options)
        except pd.errors.ParserError as error:
            raise _refusal(name, number, separator, error) from error
        columns = [own.array[1:] for _, own in frame.items()]
        yield _sheet(name, header, columns, np.arange(1, len(frame)) + number, separator)


def _header(rows: Iterable[list[str]], is_header: IsHeader) -> tuple[int, list[str]]:
    """With the number of its row. It is empty if there is none."""
    for number, cells in enumerate(islice(rows, _TITLE_ROWS), 1):
        folded = [fold(clean(cell)) for cell in cells]
        if ztree.is_header(folded) or is_header(folded):
            return number, [*map(clean, cells)]
    return 0, []


def _refusal(name: str, header_row: int, separator: str, error: Exception) -> Exception:
    """pandas counts from the header: rows from 0, and lines from 1."""
    if found := re.search(r"EOF inside string starting at row (\d+)", str(error)):
        return InputError(
            f"{name}, row {header_row + int(found[1])}: opens a quote that is never closed. Close it."
        )
    found = re.search(r"fields in line (\d+)", str(error))
    return _too_long(name, header_row + int(found[1]) - 1, separator) if found else error


def _too_long(name: str, number: int, separator: str) -> InputError:
    return InputError(
        f"{name}, row {number}: has more cells than the header. Quote any that hold {separator!r}."
    )


def _sheet(
    name: str, header: list[str], columns: Iterable[Any], numbers: np.ndarray, separator: str
) -> Sheet:
    """Without empty rows, comments, and repeats of the header."""
    names = [*map(fold, header)]
    if twice := [column for column, count in Counter(names).items() if column and count > 1]:
        raise InputError(f"{name}: two columns are called {min(twice)!r}. Rename or delete one.")
    cells = [*map(column_of, columns)]
    for own in cells[len(header) :]:
        for number in numbers[~_holds(own, "")][:1]:
            raise _too_long(name, number, separator)
    is_empty, is_header = np.ones((2, len(numbers)), bool)
    for own, title in zip(cells, header, strict=False):
        is_empty &= is_empty.any() and _holds(own, "")
        is_header &= is_header.any() and _holds(own, title)
    named = {column: own for column, own in zip(names, cells, strict=False) if column}
    sheet = Sheet(name, named, numbers, dict(zip(names, header, strict=True)), separator)
    skipped = is_empty | is_header | sheet.each(names[0], _is_comment).array(bool)
    return sheet.take(np.flatnonzero(~skipped)) if skipped.any() else sheet


def _is_comment(row: Row, column: str) -> bool:
    return row.text(column).startswith("# ")


def _holds(column: Coded[str], text: str) -> np.ndarray:
    return np.array([own == text for own in column.values])[column.codes]


def _workbook(path: Path) -> list[tuple[str, list[list[str]]]]:
    import openpyxl

    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        for sheet in book:
            sheet.reset_dimensions()  # Some programs record a sheet's size wrongly.
        return [(s.title, [["" if c is None else str(c) for c in row] for row in s.values]) for s in book]
