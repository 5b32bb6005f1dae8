"""Maximum likelihood, with standard errors from the observed information, and likelihood-ratio intervals."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from infosurf.inference.climbing import Summit, climb, distinct, far_apart, narrowed
from infosurf.inference.posterior import Posterior
from infosurf.inference.profiles import DROP, Z, profile_ends
from infosurf.inference.ranges import Ranges
from infosurf.study.axes import Floats

COLUMNS = ["parameter", "estimate", "standard_error", "low", "high"]
_STARTS, _HEAVY, _SCATTERED = 3, 16, 32
_SCANS = 6
_OFFSETS = np.outer([-1, 1], 0.55 ** np.arange(12)).ravel()
"""In scales: where a scan looks along each coordinate, for what a slope cannot show."""
_MOST_STEPS = 64


class Estimates:
    """`log_likelihood` is the maximum, and `summits` are the local ones that are nearly as high.

    Where a likelihood has steps, the search for the `intervals` may yet raise both.
    """

    def __init__(self, posterior: Posterior) -> None:
        self.ranges = ranges = Ranges(posterior.likelihood)
        self._is_exact, self._seen = posterior.likelihood.is_exact, list[tuple[Floats, Floats]]()
        self._anchor: tuple[Floats, float] | None = None
        self.summits: list[Summit] = []
        if not ranges.names:
            self.log_likelihood = posterior.log_evidence
            return
        candidates, (sample, times) = self._candidates(posterior), posterior.likelihood.sample
        self._rough = (
            self._function if times == 1 else lambda points: times * ranges.log_likelihoods(points, sample)
        )
        self._times, starts = times, far_apart(candidates, self._rough(candidates), ranges.box, _STARTS)
        if times > 1:  # The posterior's heaviest point is a better start than the sample's summit near it.
            rivals = narrowed(
                self._rough, times, ranges.box, np.vstack([candidates[0], starts]), ranges.is_whole
            )[1:]
            starts = np.array([candidates[0], *rivals])
        self._anchor = None if self._is_exact else (starts[0], self._function(starts[:1])[0])
        self._climb(starts)
        for _ in range(_SCANS):
            self._function(self._scan())
            if not self._climb_higher(1e-3):
                break

    def rows(self) -> Iterator[tuple[str, float, float, float, float]]:
        """As in COLUMNS. There is no standard error at a bound, nor where it would belie the interval."""
        if not (self.summits and np.isfinite(self.log_likelihood)):
            return
        ranges, (low, high), errors = self.ranges, self.intervals, self._errors()
        for at, (name, best) in enumerate(zip(ranges.names, self.summits[0].point.tolist(), strict=True)):
            is_sound = 1 / 4 < (high[at] - low[at]) / (2 * Z * errors[at]) < 4
            error = errors[at] * ranges.slope(at, best) if is_sound else np.nan
            yield name, ranges.shown(at, best), error, ranges.shown(at, low[at]), ranges.shown(at, high[at])

    @cached_property
    def intervals(self) -> Floats:
        """Shape (2, coordinates): the extent of all points found whose likelihood is near enough the best."""
        ranges = self.ranges
        for at in np.flatnonzero(ranges.is_whole):
            steps = ranges.steps[ranges.names[at]]
            steps = steps[np.abs(steps - self.summits[0].point[at]).argsort()[1:_MOST_STEPS]]
            self._climb(np.where(np.arange(len(ranges.names)) == at, steps[:, None], self.summits[0].point))
        for _ in range(3):
            ends = profile_ends(self._function, ranges.box, self.summits[:_STARTS], ranges.is_whole)
            if not self._climb_higher(0.05):
                break
        points, values = map(np.concatenate, zip(*self._seen, strict=True))
        inside = np.vstack([self.summits[0].point, points[values >= self.log_likelihood - DROP], ends])
        return np.array([np.nanmin(inside, axis=0), np.nanmax(inside, axis=0)])

    @property
    def at_bound(self) -> np.ndarray:
        box, point = self.ranges.box, self.summits[0].point
        return (point <= box.low) | (point >= box.high)

    def _errors(self) -> Floats:
        errors, free = np.full(len(self.ranges.names), np.nan), ~(self.at_bound | self.ranges.is_whole)
        if free.any():
            errors[free] = np.sqrt(self.summits[0].covariance(self.ranges.box, free).diagonal())
        return errors

    def _function(self, points: Floats) -> Floats:
        """Inner integrals differ a little between calls, so those are levelled at one point."""
        if self._anchor is None or not np.isfinite(self._anchor[1]):
            values = self.ranges.log_likelihoods(points)
        else:
            *others, anchor = self.ranges.log_likelihoods(np.vstack([points, self._anchor[0]]))
            values = np.array(others) - anchor + self._anchor[1]
        self._seen.append((points, values))
        return values

    def _climb(self, starts: Floats) -> None:
        ranges, tolerance = self.ranges, 1e-7 if self._is_exact else 2e-3
        found = climb(self._function, ranges.box, starts, ranges.is_whole, tolerance, ranges.is_whole)
        self.summits = distinct([*self.summits, *found], ranges.box, DROP)
        self.log_likelihood = self.summits[0].value

    def _climb_higher(self, margin: float) -> bool:
        """From the best of all points seen, if that beats the summit by so much."""
        points, values = max(self._seen, key=lambda seen: seen[1].max())
        if is_higher := values.max() > self.log_likelihood + (margin if self._is_exact else 0.2):
            self._climb(points[[values.argmax()]])
        return bool(is_higher)

    def _scan(self) -> Floats:
        """A sample can rule out the points that are far off, but cannot tell near ones apart."""
        box, best = self.ranges.box, self.summits[0].point
        units = np.eye(len(best), dtype=bool)
        lines = [box.inside(best + _OFFSETS[:, None] * box.scale * unit, unit) for unit in units]
        points = np.unique(self.ranges.snapped(np.vstack([best, *lines])), axis=0)
        if self._times == 1:
            return points
        values = self._rough(points)
        return points[values >= values.max() - 8 * self._times]

    def _candidates(self, posterior: Posterior) -> Floats:
        """The posterior's heaviest points, the outermost of those that come near, and some from anywhere."""
        ranges, (weights, values) = self.ranges, posterior.points
        points, near = ranges.point_of(values), np.flatnonzero(weights > weights.max() * np.exp(-DROP))
        chosen = [
            weights.argsort()[::-1][:_HEAVY],
            near[points[near].argmin(axis=0)],
            near[points[near].argmax(axis=0)],
        ]
        box, luck = ranges.box, np.random.default_rng(0).random((_SCATTERED, len(ranges.names))) - 0.5
        scattered = ranges.snapped(box.inside((box.low + box.high) / 2 + luck * box.scale))
        return np.vstack([points[list(dict.fromkeys(np.concatenate(chosen).tolist()))], scattered])
