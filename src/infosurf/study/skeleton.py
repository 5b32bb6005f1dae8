"""A memory that depends on parameters, taken apart into its arrays and the *skeleton* that holds them.

The skeleton is hashable. It has the memory's tuples, lists and dicts, and whatever in them is not an array.
"""

import hashlib
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any

import numpy as np

from infosurf.errors import ModelError
from infosurf.study.axes import Floats

Skeleton = tuple[Any, ...]


def split(memory: Any, point_axes: int) -> tuple[Skeleton, list[Any]]:
    """An array with more axes than the parameters have is a stack of arrays.

    >>> skeleton, arrays = split({"last": "left", "values": (0, np.ones(2))}, 1)
    >>> join(skeleton, [5 * arrays[0]])
    {'last': 'left', 'values': (0, array([5., 5.]))}
    """
    arrays: list[Any] = []
    return _skeleton(point_axes, arrays, memory), arrays


def _skeleton(point_axes: int, arrays: list[Any], part: Any) -> Skeleton:
    of = partial(_skeleton, point_axes, arrays)
    if isinstance(part, dict):
        return "dict", tuple(part), *map(of, part.values())
    if isinstance(part, tuple | list):
        return "sequence", type(part), *map(of, part)
    if isinstance(part, np.generic) or not hasattr(part, "__array_ufunc__"):
        if not isinstance(part, Hashable):
            raise ModelError(f"its memory holds a {type(part).__name__}. Use tuples, lists and dicts.")
        return "value", type(part), part
    if np.ndim(part) > point_axes:
        return "stack", None, *map(of, part)
    arrays.append(part)
    return "array", None


def join(skeleton: Skeleton, arrays: Iterable[Any], stack: Callable[[list[Any]], Any] = np.stack) -> Any:
    """The memory again, in containers of its own."""
    (kind, detail, *inside), remaining = skeleton, iter(arrays)
    if kind in ("value", "array"):
        return inside[0] if inside else next(remaining)
    parts = [join(own, remaining, stack) for own in inside]
    if kind == "dict":
        return dict(zip(detail, parts, strict=True))
    if kind == "stack":
        return stack(parts)
    return detail._make(parts) if hasattr(detail, "_make") else detail(parts)


def array_count(skeleton: Skeleton) -> int:
    kind, _, *inside = skeleton
    if kind in ("value", "array"):
        return 0 if inside else 1
    return sum(map(array_count, inside))


class Learnt:
    """A memory over all of a table's points, made hashable. `arrays` has shape (arrays, points)."""

    def __init__(self, skeleton: Skeleton, arrays: Floats) -> None:
        self.skeleton, self.arrays = skeleton, arrays
        self._key = skeleton, hashlib.sha256(arrays.tobytes()).digest()
        self._hash = hash(self._key)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Learnt) and self._key == other._key
