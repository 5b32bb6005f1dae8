"""Loading what a job names as "file.py:object"."""

import contextlib
import importlib
import os
import runpy
import sys
import traceback
from pathlib import Path
from typing import Any

import cloudpickle

from infosurf.errors import InputError, ModelError, located, match_name


class UserCode:
    """Runs each named Python file once. Paths are relative to `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._namespaces: dict[Path, dict[str, Any]] = {}

    def split(self, reference: str) -> tuple[Path, str]:
        """The absolute file and the object's name."""
        file, _, name = reference.rpartition(":")
        return (self.folder / Path(file.strip()).expanduser()).resolve(), name.strip()

    def load(self, reference: str) -> Any:
        path, name = self.split(reference)
        with located(path):
            if path not in self._namespaces:
                self._namespaces[path] = _run(path)
            namespace = self._namespaces[path]
            return namespace[match_name(name, (key for key in namespace if key[:2] != "__"), "name")]


def is_reference(given: Any) -> bool:
    return isinstance(given, str) and ":" in given


def relative(reference: str, start: Path) -> str:
    """An absolute reference as a job in the folder `start` names it. On another drive it stays absolute."""
    file, _, name = reference.rpartition(":")
    with contextlib.suppress(ValueError):
        file = os.path.relpath(file, start)
    return f"{file.replace(os.sep, '/')}:{name}"


def _run(path: Path) -> dict[str, Any]:
    """Run the file so that its objects, and its neighbours', travel to workers by value.

    Workers then compute with the code that the driver checked, whatever happens to the files.
    """
    if not path.is_file():
        raise InputError("there is no such file. Paths are relative to the job file.")
    known = set(sys.modules)
    sys.path.insert(0, str(path.parent))
    importlib.invalidate_caches()
    # Cached bytecode would hide an edit of a neighbour that keeps its length, made within a second.
    dont_write, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return runpy.run_path(str(path), run_name="infosurf_user_code")
    except InputError:
        raise
    except Exception as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        raise ModelError(f"{f'line {lines[-1]} ' if lines else ''}raised {error!r}. Correct it.") from error
    finally:
        sys.dont_write_bytecode = dont_write
        sys.path.remove(str(path.parent))
        for name in set(sys.modules) - known:
            home = path.parent / name.partition(".")[0]
            file = Path(getattr(sys.modules[name], "__file__", None) or "")
            if file == home.with_suffix(".py") or file.is_relative_to(home):
                cloudpickle.register_pickle_by_value(sys.modules[name])
                del sys.modules[name]  # The next job reads the neighbour afresh, edits included.
