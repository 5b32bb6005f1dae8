"""A digest of users' games and models, which changes when their behaviour may have."""

import functools
import hashlib
import inspect
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from infosurf.study.game import Game
from infosurf.study.model import Model

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = [_PACKAGE, *(Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib"))]


def fingerprint(thing: Any, file: Path | None = None) -> str:
    """Digest the code and data that `thing` can reach, outside libraries.

    Code just loaded from a `file` counts by its files' text, which holds on any version of Python.
    Any other counts by its bytecode, since its source may be gone or edited.
    """
    digest = hashlib.sha256(_text(file).encode() if file else b"")
    for part in _Walk(by_text=file is not None).parts(thing):
        digest.update(part.encode(errors="backslashreplace") + b"\0")
    return digest.hexdigest()[:16]


class _Walk:
    def __init__(self, by_text: bool) -> None:
        self.by_text = by_text
        self.seen: dict[int, Any] = {}

    def parts(self, thing: Any) -> Iterator[str]:
        if isinstance(thing, str | bytes | int | float | complex | range | np.generic | None):
            yield repr(thing)
        elif isinstance(thing, set | frozenset):
            yield from sorted(map(fingerprint, thing))
        elif isinstance(thing, tuple):
            yield f"({len(thing)}"
            for item in thing:
                yield from self.parts(item)
        elif id(thing) not in self.seen:
            self.seen[id(thing)] = thing  # Holding it keeps its id from being used again.
            yield from self.parts(
                self.function(thing) if isinstance(thing, FunctionType) else _contents(thing)
            )

    def function(self, function: FunctionType) -> tuple[Any, ...]:
        code, file = function.__code__, Path(function.__code__.co_filename)
        held = tuple(inspect.getclosurevars(function).nonlocals.values())
        if _in_library(file):
            return function.__name__, held
        used = {
            name: function.__globals__[name]
            for name in sorted(set(_names(code)) & function.__globals__.keys())
        }
        body = (function.__name__, _text(file)) if self.by_text and file.is_file() else code
        return body, function.__defaults__, function.__kwdefaults__, held, used


def _contents(thing: Any) -> Any:
    """What stands for an object: a text, or a tuple of the things that it holds."""
    match thing:
        case Game() if thing.is_two_roles and thing.learns is None and thing.swap == "never":
            # Folders of format 1 hold the digest of just these parts.
            roles = [(role.name, _listed(role.actions), role.sees, role.moves) for role in thing.cast]
            matching = "rotating" if thing.matching is None else thing.matching
            return roles, thing.payoffs, thing.worlds, matching, thing.perception
        case Game():
            return thing.cast, thing.steps, thing.payoffs, thing.learns, thing.protocol, thing.perception
        case Model():
            return thing.choose.function, thing.remember.function, thing.start
        case np.ndarray():
            return thing.shape, tuple(thing.flat) if thing.dtype == object else hashlib.sha256(
                thing.tobytes()
            ).hexdigest()
        case Mapping():
            return tuple(thing.items())
        case list():
            return tuple(thing)
        case Path():
            return thing.name
        case functools.partial():
            return thing.func, thing.args, thing.keywords
        case MethodType():
            return thing.__func__, thing.__self__
        case CodeType():
            return thing.co_code, thing.co_consts, thing.co_names
        case ModuleType():
            file = getattr(thing, "__file__", None)
            own = {name: value for name, value in vars(thing).items() if not name.startswith("__")}
            return own if file and not _in_library(Path(file)) else thing.__name__
        case type():
            members = [member for base in thing.__mro__ for member in vars(base).values()]
            return thing.__name__, [m for m in members if isinstance(m, FunctionType) and _is_users(m)]
    if hasattr(thing, "__wrapped__"):
        return (thing.__wrapped__,)
    if hasattr(thing, "__array__"):
        return (np.asarray(thing),)
    return type(thing), getattr(thing, "__name__", None), getattr(thing, "__dict__", None)


def _listed(actions: Any) -> Any:
    return tuple(actions) if isinstance(actions, Iterable) else actions


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _text(file: Path) -> str:
    """A digest of a file that does not depend on its line ends."""
    return hashlib.sha256(b"\n".join(file.read_bytes().splitlines())).hexdigest()


def _is_users(method: FunctionType) -> bool:
    """Methods that dataclasses and the like generate differ between versions of Python."""
    file = method.__code__.co_filename
    return file != "<string>" and not _in_library(Path(file))


def _in_library(file: Path) -> bool:
    return file.name.startswith("<frozen") or any(map(file.is_relative_to, _LIBRARIES))
