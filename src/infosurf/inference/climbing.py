"""Newton's method within a box, from many starts at once.

The function is called once a step, with every point that the starts' finite differences need. Compiled
models take some dozens of points in little more time than one.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from infosurf.study.axes import Floats

Function = Callable[[Floats], Floats]
"""From points, of shape (points, coordinates), to their values, which may be -inf."""

_MOST_STEPS, _SLIGHT = 80, 0.05
_STIFF = 1e7
"""The weight of the shares' sum, beside curvatures of 1."""


class Box(NamedTuple):
    """Each has an entry for each coordinate. `scale` is a wide step. Those that are shares sum to 1."""

    low: Floats
    high: Floats
    scale: Floats
    is_share: np.ndarray

    def inside(self, points: Floats, held: np.ndarray | bool = False) -> Floats:
        """The points within the box, with the shares that are not `held` scaled to fill what is left."""
        points = points.clip(self.low, self.high)
        moves = np.broadcast_to(self.is_share & ~np.asarray(held), points.shape)
        left = 1 - (points * (self.is_share & ~moves)).sum(axis=-1, keepdims=True)
        shares = moves * (points + ((points * moves).sum(axis=-1, keepdims=True) <= 0))
        return np.where(moves, shares * left / shares.sum(axis=-1, keepdims=True).clip(min=1e-300), points)


class Summit(NamedTuple):
    """A point, with the function's value, gradient and negated Hessian there."""

    point: Floats
    value: float
    gradient: Floats
    curvature: Floats

    def step(
        self, box: Box, held: np.ndarray, radius: float, forced: Floats | None = None
    ) -> tuple[Floats, float]:
        """The best point within `radius` scales by a concave quadratic model, and what that gains.

        The `held` coordinates stay, or move by `forced`.
        """
        from scipy.optimize import lsq_linear

        move, free = np.zeros(len(held)) if forced is None else forced.copy(), ~held
        if free.any():
            unit, root = self._root(box, free)
            slope = (self.gradient - self.curvature @ move)[free] * unit
            slope -= _STIFF * _sum_of(box, free, unit) * (box.is_share @ move) / _length(box, free, unit)
            low = np.maximum(box.low - self.point, -radius * box.scale)[free] / unit
            high = np.minimum(box.high - self.point, radius * box.scale)[free] / unit
            target = np.linalg.solve(root.T, slope)
            best = np.linalg.solve(root, target)
            if ((best < low) | (best > high)).any():
                with np.errstate(all="ignore"):  # It divides by 0 where two bounds are met at once.
                    best = np.nan_to_num(lsq_linear(root, target, (low, high), "bvls", tol=1e-14).x).clip(
                        low, high
                    )
            move[free] = best * unit
        point = np.where(np.abs(self.point + move - box.low) < 1e-12 * box.scale, box.low, self.point + move)
        point = np.where(np.abs(point - box.high) < 1e-12 * box.scale, box.high, point)
        gain = float(slope @ best - np.square(root @ best).sum() / 2) if free.any() else 0.0
        return box.inside(point, held), gain

    def covariance(self, box: Box, free: np.ndarray) -> Floats:
        """The inverse of the curvature among the `free` coordinates, with the shares' sum fixed."""
        unit, root = self._root(box, free)
        inverse = np.linalg.inv(root) * unit[:, None]
        return inverse @ inverse.T

    def _root(self, box: Box, free: np.ndarray) -> tuple[Floats, Floats]:
        """Units in which the curvatures are about 1, and there a root of the curvature, made positive."""
        curvature = self.curvature[np.ix_(free, free)]
        unit = 1 / np.sqrt(np.abs(curvature.diagonal()) + box.scale[free] ** -2)
        total = _sum_of(box, free, unit)
        values, vectors = np.linalg.eigh(curvature * np.outer(unit, unit) + _STIFF * np.outer(total, total))
        return unit, np.sqrt(np.abs(values).clip(min=1e-7))[:, None] * vectors.T


def _sum_of(box: Box, free: np.ndarray, unit: Floats) -> Floats:
    """The direction, in those units, in which the shares' sum grows."""
    return box.is_share[free] * unit / _length(box, free, unit)


def _length(box: Box, free: np.ndarray, unit: Floats) -> float:
    return float(np.linalg.norm(box.is_share[free] * unit)) or 1.0


def climb(
    function: Function, box: Box, starts: Floats, held: np.ndarray, tolerance: float, is_whole: np.ndarray
) -> list[Summit]:
    """Each start goes up until a step would gain under `tolerance`. `held` broadcasts to the `starts`.

    No derivative is taken along a coordinate that `is_whole`, which must be held.
    """
    climbers = [
        _Climber(box, start, own)
        for start, own in zip(starts, np.broadcast_to(held, starts.shape), strict=True)
    ]
    waiting, axes = climbers, np.flatnonzero(~is_whole)
    for _ in range(_MOST_STEPS):
        widths = np.array([_widths(box, own.best) for own in waiting])
        reached = _expanded(function, box, np.array([own.trial for own in waiting]), widths, axes)
        waiting = [
            own for own, summit in zip(waiting, reached, strict=True) if own.gain_after(summit) >= tolerance
        ]
        if not waiting:
            break
    return [own.best for own in climbers if own.best]


class _Climber:
    """It keeps within a radius of its `best` point, which shrinks when a step fails.

    A step along a curved ridge falls off it. So a failed step gets one more, to climb back. At a cliff
    steps fail for ever, so it gives up after a few failures with only a slight gain between them.
    """

    def __init__(self, box: Box, start: Floats, held: np.ndarray) -> None:
        self._box, self.trial, self._held, self._radius, self._failed = box, start, held, 0.25, 0.0
        self.best: Summit | None = None
        self._failures = 0

    def gain_after(self, reached: Summit) -> float:
        """Take in the last trial, and choose the next."""
        best, box = self.best or reached, self._box
        stride = float(np.abs((reached.point - best.point) / box.scale).max(initial=0))
        if self.best is None or reached.value > best.value:
            self._failures = self._failures if reached.value - best.value < _SLIGHT else 0
            self.best = best = reached
            self._radius = min(1, max(self._radius, 2 * stride))
        elif self._failed or not np.isfinite(reached.value):
            self._radius, self._failures = (self._failed or stride) / 4, self._failures + 1
        else:
            self.trial, gain = reached.step(box, self._held, max(stride / 2, 1e-10))
            if reached.value + gain > best.value:
                self._failed = stride
                return np.inf
            self._radius, self._failures = stride / 4, self._failures + 1
        self._failed = 0.0
        if not np.isfinite(best.value) or self._radius < 1e-10:
            return 0.0
        self.trial, gain = best.step(box, self._held, self._radius)
        return 0.0 if self._failures >= (3 if gain < _SLIGHT else 8) else gain


def narrowed(rough: Function, times: float, box: Box, starts: Floats, is_whole: np.ndarray) -> list[Floats]:
    """Better starts, and fewer, from a function that is so many `times` that of a sample of the data.

    The summit that the first start leads to comes first.
    """
    first, *others = climb(rough, box, starts, is_whole, 0.05 * times, is_whole)
    rivals = distinct([first._replace(value=first.value + 4 * times), *others], box, 12 * times, 4 * times)
    return [first.point, *(own.point for own in rivals if own.point is not first.point)]


def _widths(box: Box, last: Summit | None) -> Floats:
    """Of the finite differences: small beside the box, and beside the peak."""
    peak = np.inf if last is None else 0.02 / np.sqrt(np.abs(last.curvature.diagonal()) + 1e-300)
    return np.clip(peak, 1e-7 * box.scale, 1e-4 * box.scale)


def _expanded(function: Function, box: Box, points: Floats, widths: Floats, axes: np.ndarray) -> list[Summit]:
    """Each coordinate is moved to either side, or at a bound twice inwards; and each pair once together."""
    near = np.where(points + widths > box.high, -widths, widths)
    far = np.where((points - near < box.low) | (points - near > box.high), 2 * near, -near)
    units, (first, second) = np.eye(points.shape[1])[axes], np.triu_indices(len(axes), 1)
    moves = [
        0 * near[:, None],
        near[:, None] * units,
        far[:, None] * units,
        near[:, None] * (units[first] + units[second]),
    ]
    stencil = points[:, None] + np.hstack(moves)
    values = function(box.inside(stencil.reshape(-1, points.shape[1]))).reshape(len(points), -1)
    summits = []
    for point, own, a, b in zip(points, values, near[:, axes], far[:, axes], strict=True):
        gradient, curvature = np.zeros(len(point)), np.zeros((len(point), len(point)))
        if np.isfinite(own[0]):
            at_a, at_b, crossed = np.split((own[1:] - own[0]).clip(min=-1e6), [len(axes), 2 * len(axes)])
            bend = (at_a / a - at_b / b) / (a - b)
            gradient[axes], curvature[axes, axes] = at_a / a - bend * a, -2 * bend
            mixed = (at_a[first] + at_a[second] - crossed) / (a[first] * a[second])
            curvature[axes[first], axes[second]] = curvature[axes[second], axes[first]] = mixed
        summits.append(Summit(point, float(own[0]), gradient, curvature))
    return summits


def distinct(summits: list[Summit], box: Box, within: float, peak: float = 4) -> list[Summit]:
    """Those `within` so much of the highest, highest first, without any on a higher one's `peak`.

    That reaches as far as its squared distance, in deviations.
    """
    kept: list[Summit] = []
    for own in sorted(summits, key=lambda summit: -summit.value):
        gaps = ((own.point - other.point, other.curvature) for other in kept)
        is_apart = all(
            abs(gap @ curvature @ gap) > peak or np.abs(gap / box.scale).max() > 0.4
            for gap, curvature in gaps
        )
        if not kept or (is_apart and own.value > kept[0].value - within):
            kept.append(own)
    return kept


def far_apart(points: Floats, values: Floats, box: Box, count: int) -> Floats:
    """The highest of some points, and then the highest that lie apart from those already taken."""
    chosen, is_open = list[int](), np.ones(len(points), bool)
    while len(chosen) < count and is_open.any():
        chosen.append(np.flatnonzero(is_open)[values[is_open].argmax()])
        is_open &= (
            np.abs((points - points[chosen[-1]]) / box.scale).max(axis=1, initial=0) > 0.3
        ) & np.isfinite(values)
    return points[chosen]
