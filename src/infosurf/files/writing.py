"""Writes that leave either the old file or the whole new one."""

import contextlib
import csv
import io
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from infosurf.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

TEMPORARY_SUFFIX = ".partial"


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be made or written to, by trying. Nothing is left behind."""
    whole = Path(os.path.realpath(folder.parent), folder.name)
    there = next(place for place in (whole, *whole.parents) if os.path.lexists(place))
    if not os.path.isdir(there):
        raise InputError(f"{there}: is a file, not a folder. Choose another place for the results.")
    try:
        with tempfile.TemporaryDirectory(TEMPORARY_SUFFIX, ".", there) as trial:
            Path(trial, whole.relative_to(there)).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be written to ({error.strerror}). Choose another place for the results."
        ) from error


def write_atomically(path: Path, content: bytes | str, mode: int = 0o666) -> None:
    """Write aside, sync, then rename: a crash or a full disk never leaves half a file at `path`."""
    aside = _aside(path)
    try:
        with open(aside, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    """Make a new file's name outlast a power cut, where the system can."""
    with contextlib.suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_atomically(path, as_csv(header, rows))


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Numbers in full precision, and text so that no spreadsheet takes it for a formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def write_frame(path: Path, frame: "DataFrame") -> None:
    write_csv(path, list(frame.columns), frame.itertuples(index=False))


def apart(axes: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Columns' names for design axes, in a table that has columns of its own.

    >>> apart(["offer", "cost"], ["trial", "cost"])
    ['offer', 'design_cost']
    """
    axes, taken = list(axes), set(taken)
    for at, name in enumerate(axes):
        while axes[at] in taken or (axes[at] != name and axes.count(axes[at]) > 1):
            axes[at] = f"design_{axes[at]}"
    return axes


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell


def create_folder_once(folder: Path, fill: Callable[[Path], None]) -> None:
    """Make `folder` appear already filled. Of several processes that try, one wins, without a lock."""
    aside = _aside(folder)
    aside.mkdir(parents=True)
    try:
        fill(aside)
        aside.rename(folder)  # This fails where a folder with anything in it stands.
    except OSError:
        if not folder.is_dir():
            raise
    finally:
        shutil.rmtree(aside, ignore_errors=True)


def sweep(folder: Path) -> None:
    """Delete what killed writers left behind, once it is too old to belong to a live one."""
    for path in folder.glob(f".*{TEMPORARY_SUFFIX}"):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > 3600:
                path.unlink()


def _aside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex}{TEMPORARY_SUFFIX}")
