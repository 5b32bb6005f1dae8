"""Random numbers that belong to the seed and the design, never to a worker or a block."""

import math
import zlib

import numpy as np

from infosurf.study.axes import Design, Floats


def random_stream(seed: int, design: Design, *labels: object) -> np.random.Generator:
    return np.random.default_rng(_seeds(seed, design, *labels))


class SomeSessions:
    """A `random_stream` from number `start` on, for some sessions of a batch.

    It draws arrays with a line for each session, and skips the lines of the sessions `before` and `after`.
    """

    def __init__(self, seed: int, design: Design, label: str, start: int, before: int, after: int) -> None:
        self._stream = np.random.PCG64(_seeds(seed, design, label)).advance(start)
        self._before, self._after = before, after

    def random(self, size: tuple[int, ...]) -> Floats:
        numbers = np.random.Generator(self._stream.advance(self._before * math.prod(size[1:]))).random(size)
        self._stream.advance(self._after * math.prod(size[1:]))
        return numbers


def _seeds(seed: int, design: Design, *labels: object) -> list[int]:
    """`groups` and `pairs` are one thing, and give the same numbers."""
    axes = {"pairs" if name == "groups" and "pairs" not in design else name: v for name, v in design.items()}
    words = [*(f"{name}={value:.12g}" for name, value in sorted(axes.items())), *map(str, labels)]
    return [seed, *(zlib.crc32(word.encode()) for word in words)]
