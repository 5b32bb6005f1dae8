"""A function on its way to the workers, and its call once there."""

import io
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from typing import Any

import cloudpickle
from threadpoolctl import ThreadpoolController

from infosurf.errors import InputError, ModelError
from infosurf.loading import freeze_imports

_CACHED_FUNCTION = type(cache(len))


@dataclass(frozen=True)
class Packed:
    """A function as bytes, which any pickle can carry. A worker unpacks it once."""

    data: bytes = field(repr=False)

    @classmethod
    def of(cls, work: Callable[[Any], Any]) -> "Packed":
        buffer = io.BytesIO()
        try:
            _Pickler(buffer).dump(work)
        except Exception as error:
            raise InputError(
                f"the job cannot be sent to workers: {error}. A game or model uses an object that cannot be "
                "pickled, such as an open file, a lock or a connection. Make it inside the function that "
                "uses it."
            ) from error
        return cls(zlib.compress(buffer.getvalue(), 1))

    def __call__(self, item: Any) -> Any:
        return perform(_unpacked(self.data), item)


def perform(work: Callable[[Any], Any], item: Any) -> Any:
    with _thread_pools().limit(limits=1):  # Each worker has one core.
        try:
            return work(item)
        except SystemExit as error:
            raise ModelError(f"{item}: a game or model called exit({error.code!r}). Remove that.") from error
        except ModelError as error:
            if isinstance(error.__cause__, MemoryError):  # A smaller task may fit.
                raise MemoryError(str(error)) from error
            raise


class _Pickler(cloudpickle.Pickler):
    """cloudpickle carries users' own functions, but not the caches around them. Those arrive empty."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _CACHED_FUNCTION) and not _importable(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if type(value) is cached_property:
            return cached_property, (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def _importable(function: Any) -> bool:
    if function.__module__ in {"__main__", *cloudpickle.list_registry_pickle_by_value()}:
        return False
    found = sys.modules.get(function.__module__)
    for name in getattr(function, "__qualname__", "").split("."):
        found = getattr(found, name, None)
    return found is function


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return lru_cache(**parameters)(function)


@lru_cache(maxsize=2)
def _unpacked(data: bytes) -> Callable[[Any], Any]:
    freeze_imports()
    try:
        return cloudpickle.loads(zlib.decompress(data))
    except (MemoryError, InputError):
        raise
    except Exception as error:
        raise InputError(
            f"a worker cannot load the job: {type(error).__name__}: {error}. Workers need the same Python "
            "and packages as the driver, and objects that can be unpickled."
        ) from error


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
