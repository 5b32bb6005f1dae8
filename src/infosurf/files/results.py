"""A results folder, which belongs to one command and one job."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from infosurf.errors import InputError
from infosurf.files.writing import check_writable, create_folder_once, write_atomically
from infosurf.version import __version__

FORMAT = 2
Where = str | PathLike[str]


class ResultsFolder:
    """`store/run.json` says what the folder holds. The rest of `store/` is the command's to fill."""

    def __init__(self, path: Where, command: str) -> None:
        self.path, self.command = Path(path), command
        self.store = self.path / "store"
        self._file = self.store / "run.json"

    def exists(self) -> bool:
        return os.path.exists(self._file)

    def is_own(self) -> bool:
        """Whether the folder holds readable results of this command."""
        try:
            return bool(self.record())
        except InputError:
            return False

    def record(self) -> dict[str, Any]:
        """What the run that claimed the folder wrote down."""
        if not self.exists():
            raise InputError(f"{self.path}: holds no results of `infosurf {self.command}`. Check the path.")
        try:
            record = json.loads(self._file.read_text(encoding="utf-8"))
            version, command = record["format"], record["command"]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self._file}: is damaged. Restore it, or use another folder.") from error
        if version > FORMAT:
            raise InputError(f"{self.path}: was written by a newer infosurf (format {version}). Upgrade.")
        if command != self.command:
            raise InputError(
                f"{self.path}: holds results of `infosurf {command}`, not `{self.command}`. "
                f"Use another folder."
            )
        return record

    def check(self, identity: Mapping[str, Any], outputs: Iterable[str]) -> None:
        """Refuse a folder that cannot be made, or holds anything that this run would mix with or replace."""
        check_writable(self.path)
        taken = [name for name in ("store", *outputs) if (self.path / name).exists()]
        if self.exists():
            if changes := differences(self.record()["identity"], identity):
                raise InputError(
                    f"{self.path}: holds the results of another job: {'; '.join(changes[:4])}. "
                    "Use another folder, or delete this one."
                )
        elif taken:
            raise InputError(f"{self.path}: already holds a {taken[0]} of its own. Use another folder.")

    def claim(self, identity: Mapping[str, Any], outputs: Iterable[str], **more: Any) -> None:
        """`check`, then record the run. `more` holds what may change between runs."""
        self.check(identity, outputs)
        stamp = {"format": FORMAT, "version": __version__, "command": self.command}
        text = json.dumps({**stamp, "identity": identity, **more})
        if not self.exists():
            create_folder_once(self.store, lambda folder: write_atomically(folder / self._file.name, text))
            self.check(identity, ())  # Another run may have come first.
        if self._file.read_text(encoding="utf-8") != text:
            write_atomically(self._file, text)


def differences(old: Any, new: Any, key: str = "") -> list[str]:
    """How two JSON values differ, in words. Numbers may differ by rounding.

    >>> differences({"pairs": 2, "design": {"A": [2, 3]}}, {"pairs": 3, "design": {"A": [2, 3]}})
    ['pairs was 2 and is now 3']
    """
    if isinstance(old, dict) and isinstance(new, dict):
        names = dict.fromkeys([*old, *new])
        return [c for name in names for c in differences(old.get(name), new.get(name), f"{key}.{name}")]
    if _equal(old, new):
        return []
    return [f"{key.lstrip('.')} was {_brief(old)} and is now {_brief(new)}"]


def _equal(old: Any, new: Any) -> bool:
    if isinstance(old, list) and isinstance(new, list | tuple):
        return len(old) == len(new) and all(map(_equal, old, new))
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=1e-13, abs_tol=1e-320)
    return bool(old == new)


def _brief(value: Any) -> str:
    value = list(value) if isinstance(value, tuple) else value
    if isinstance(value, list) and len(value) > 5:
        return f"{len(value)} values from {value[0]} to {value[-1]}"
    return "not set" if value is None else "set" if isinstance(value, dict) else str(value)
