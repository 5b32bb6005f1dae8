"""A digest of users' games and models, which changes when their behaviour may have."""

import dataclasses
import functools
import hashlib
import inspect
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_INSTALLED = [Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib")]
_INSTALLED.append(Path(__file__).parents[1])


def fingerprint(thing: Any, file: Path | None = None) -> str:
    """Digest the text of `file`, and the code and data that `thing` can reach outside libraries."""
    digest = hashlib.sha256(b"\n".join(file.read_bytes().splitlines()) if file else b"")
    for part in _parts(thing, {}):
        digest.update(part.encode(errors="backslashreplace") + b"\0")
    return digest.hexdigest()[:16]


def _parts(thing: Any, seen: dict[int, Any]) -> Iterator[str]:
    if isinstance(thing, str | bytes | int | float | complex | range | Path | np.generic | None):
        yield repr(thing)
    elif isinstance(thing, set | frozenset):
        yield from sorted(map(fingerprint, thing))
    elif isinstance(thing, tuple):
        yield f"({len(thing)}"
        for item in thing:
            yield from _parts(item, seen)
    elif id(thing) not in seen:
        seen[id(thing)] = thing  # Holding it keeps its id from being used again.
        yield from _parts(_contents(thing), seen)


def _contents(thing: Any) -> Any:
    """What stands for an object: a text, or a tuple of the things that it holds."""
    if isinstance(thing, np.ndarray):
        data = tuple(thing.flat) if thing.dtype == object else hashlib.sha256(thing.tobytes()).hexdigest()
        return thing.shape, data
    if isinstance(thing, Mapping):
        return tuple(thing.items())
    if isinstance(thing, list):
        return tuple(thing)
    if isinstance(thing, functools.partial):
        return thing.func, thing.args, thing.keywords
    if isinstance(thing, MethodType):
        return thing.__func__, thing.__self__
    if isinstance(thing, ModuleType):
        file = getattr(thing, "__file__", None)
        return thing.__name__ if not file or _is_installed(file) else _public(vars(thing))
    if isinstance(thing, FunctionType):
        return _function(thing)
    if isinstance(thing, CodeType):
        return thing.co_code, thing.co_consts, thing.co_names
    if isinstance(thing, type):
        methods = (member for base in thing.__mro__ for member in vars(base).values())
        own = (
            m for m in methods if isinstance(m, FunctionType) and not _is_installed(m.__code__.co_filename)
        )
        return thing.__qualname__, *own
    if hasattr(thing, "__wrapped__"):
        return (thing.__wrapped__,)
    if hasattr(thing, "__array__"):
        return (np.asarray(thing),)
    if dataclasses.is_dataclass(thing):
        return tuple(getattr(thing, field.name) for field in dataclasses.fields(thing))
    return type(thing), tuple(getattr(thing, "__dict__", {}).items())


def _function(function: FunctionType) -> tuple[Any, ...]:
    code = function.__code__
    held = tuple(inspect.getclosurevars(function).nonlocals.values())
    if _is_installed(code.co_filename):
        return function.__qualname__, held
    used = {name: function.__globals__[name] for name in _names(code) if name in function.__globals__}
    return code, function.__defaults__, function.__kwdefaults__, held, used


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _public(namespace: Mapping[str, Any]) -> tuple[Any, ...]:
    return tuple(item for item in namespace.items() if not item[0].startswith("__"))


def _is_installed(file: str) -> bool:
    return file.startswith("<frozen") or any(Path(file).is_relative_to(folder) for folder in _INSTALLED)
