"""Tables as people keep them: CSV with any usual separator, xlsx, z-Tree's, Stata's, and DataFrames."""

import contextlib
import csv
import io
import struct
import sys
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from infosurf.errors import InputError
from infosurf.files import ztree
from infosurf.files.tabular import Row, Sheet, anonymous, clean, column_of, fold

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = "str | PathLike[str] | DataFrame"
IsHeader = Callable[[Sequence[str]], bool]

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 30
_END = "\uffff"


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
            yield from _of_lines(f"{name}, sheet {title}", iter(rows), "", is_header)
    else:
        text = path.read_text(encoding="utf-8-sig", errors="backslashreplace")
        for separator in _SEPARATORS:
            yield from _of_lines(name, _lines(name, text, separator), separator, is_header)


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


def _of_lines(name: str, lines: Iterator[list[str]], separator: str, is_header: IsHeader) -> Iterator[Sheet]:
    header: list[str] = []
    with contextlib.suppress(_OpenQuote):  # Before a header is found, the separator may be the wrong one.
        for number, cells in enumerate(islice(lines, _TITLE_ROWS), 1):  # noqa: B007
            folded = [fold(clean(cell)) for cell in cells]
            if (is_ztree := ztree.is_header(folded)) or is_header(folded):
                header = [*map(clean, cells)]
                break
    if header:
        rest = enumerate(chain([header], lines), number)
        tables = ztree.treatments(name, rest) if is_ztree else [(header, None, list(lines))]
        for header, given, rows in tables:
            numbers = np.arange(len(rows)) + number + 1 if given is None else np.array(given)
            yield _sheet(
                name, header, _columns(name, rows, numbers, len(header), separator), numbers, separator
            )


def _columns(name: str, rows: list[list[str]], numbers: np.ndarray, width: int, separator: str) -> np.ndarray:
    """Shape (columns, rows)."""
    for at in np.flatnonzero(np.fromiter(map(len, rows), int, len(rows)) != width):
        if any(map(clean, rows[at][width:])):
            raise InputError(
                f"{name}, row {numbers[at]}: has more cells than the header. Quote any that hold "
                f"{separator!r}."
            )
        rows[at] = [*rows[at], *[""] * width][:width]
    return np.fromiter(chain.from_iterable(rows), object, len(rows) * width).reshape(-1, width).T


def _sheet(
    name: str, header: list[str], columns: Iterable[Any], numbers: np.ndarray, separator: str
) -> Sheet:
    """Without empty rows, comments, and repeats of the header."""
    names = [*map(fold, header)]
    if twice := [column for column, count in Counter(names).items() if column and count > 1]:
        raise InputError(f"{name}: two columns are called {min(twice)!r}. Rename or delete one.")
    cells = [*map(column_of, columns)]
    is_empty, is_header = np.ones((2, len(numbers)), bool)
    for own, title in zip(cells, header, strict=True):
        texts = np.array(own.values, object)
        is_empty &= (texts == "")[own.codes]
        is_header &= (texts == title)[own.codes]
    named = {column: own for column, own in zip(names, cells, strict=True) if column}
    sheet = Sheet(name, named, numbers, dict(zip(names, header, strict=True)), separator)
    skipped = is_empty | is_header | sheet.each(names[0], _is_comment).array(bool)
    return sheet.take(np.flatnonzero(~skipped)) if skipped.any() else sheet


def _is_comment(row: Row, column: str) -> bool:
    return row.text(column).startswith("# ")


def _lines(name: str, text: str, separator: str) -> Iterator[list[str]]:
    """The rows of CSV text. A last line of our own shows whether an open quote has swallowed the rest."""
    csv.field_size_limit(min(sys.maxsize, 2**31 - 1))  # To the wrong separator, a whole line is one cell.
    reader = csv.reader(io.StringIO(f"{text}\n{_END}"), delimiter=separator, skipinitialspace=True)
    for number, cells in enumerate(reader, 1):
        if cells and cells[-1].endswith(_END):
            if cells == [_END]:
                return
            raise _OpenQuote(f"{name}, row {number}: opens a quote that is never closed. Close it.")
        yield cells


class _OpenQuote(InputError):
    pass


def _workbook(path: Path) -> list[tuple[str, list[list[str]]]]:
    import openpyxl

    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        for sheet in book:
            sheet.reset_dimensions()  # Some programs record a sheet's size wrongly.
        return [(s.title, [["" if c is None else str(c) for c in row] for row in s.values]) for s in book]
