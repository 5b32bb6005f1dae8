"""The study's parameters as coordinates in which a likelihood can be maximised."""

from collections.abc import Mapping

import numpy as np

from infosurf.errors import ModelError
from infosurf.inference.climbing import Box
from infosurf.inference.likelihood import Likelihood
from infosurf.study.axes import Floats, Quantity
from infosurf.study.mixture import Mixture
from infosurf.study.parameters import FAR_SCORE, STUDY
from infosurf.study.posterior import with_infinities

_INSET = 1e-9
"""Of its range: how far a parameter stays from the ends that its distribution never takes."""


class Ranges:
    """A coordinate for each of the `names`: the parameters that can vary, within their priors' range.

    A lognormal one's is its logarithm. Those that must keep to their listed values have them in `steps`:
    whole numbers, a perception's spread, and any between whose values the model fails. `ends` has each
    one's range, and `has_failed` says whether the model has failed anywhere else in it.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        self._likelihood, prior, model = likelihood, likelihood.prior, likelihood.model
        axes = {name: np.sort(own[prior.marginal(name) > 0]) for name, own in prior.grid.axes.items()}
        self.listed = {name: own for name, own in axes.items() if len(own) > 1}
        self._fixed = {name: own for name, own in axes.items() if len(own) == 1}
        self.ends = {name: (float(own[0]), float(own[-1])) for name, own in self.listed.items()}
        limits, self._logged = {name: (*own, own[1] - own[0]) for name, own in self.ends.items()}, list[str]()
        for own in likelihood.mesh.levels[STUDY].continuous:
            assert own.distribution
            self.ends[own.name] = low, high = own.reach({})
            limits[own.name] = low + _INSET * (high - low), high - _INSET * (high - low), high - low
            if np.isinf(high):
                self._logged += [own.name] if low == 0 else []
                far = own.distribution.at(np.array([-FAR_SCORE, FAR_SCORE]), {})
                low, high = np.log(far) if low == 0 else far
                limits[own.name] = low, high, (high - low) / 4
        shares = model.share_names if isinstance(model, Mixture) and model.shares is None else []
        self.ends |= dict.fromkeys(shares, (0.0, 1.0))
        self.names, self.has_failed = list(self.ends), False
        lows, highs, scales = (
            np.array([limits.get(name, (0, 1, 1)) for name in self.names], float).reshape(-1, 3).T
        )
        self.box = Box(lows, highs, scales, np.isin(self.names, shares))
        self.steps = self._steps()
        self.is_whole = np.isin(self.names, list(self.steps))

    @property
    def free(self) -> int:
        """The number of free parameters."""
        return len(self.names) - int(self.box.is_share.any())

    def point_of(self, values: Mapping[str, Floats]) -> Floats:
        """Shape (points, coordinates)."""
        lines = [np.log(values[name]) if name in self._logged else values[name] for name in self.names]
        return self.box.inside(np.column_stack(lines))

    def values_of(self, points: Floats) -> dict[str, Floats]:
        named = zip(self.names, points.T, strict=True)
        return self._fixed | {name: np.exp(own) if name in self._logged else own for name, own in named}

    def shown(self, at: int, coordinate: float) -> float:
        """A coordinate's value, which at an end of the box is that of its range."""
        name, (low, high) = self.names[at], self.ends[self.names[at]]
        value = float(np.exp(coordinate) if name in self._logged else coordinate)
        return low if coordinate <= self.box.low[at] else high if coordinate >= self.box.high[at] else value

    def slope(self, at: int, coordinate: float) -> float:
        """Of the value against the coordinate."""
        return float(np.exp(coordinate)) if self.names[at] in self._logged else 1.0

    def snapped(self, points: Floats) -> Floats:
        """With the nearest of their `steps`."""
        points = points.copy()
        for name, steps in self.steps.items():
            own = points[:, self.names.index(name)]
            own[:] = steps[np.abs(own[:, None] - steps).argmin(axis=1)]
        return points

    def log_likelihoods(self, points: Floats, sample: Likelihood | None = None) -> Floats:
        """-inf where the model fails, as it may by overflow at the far end of a range."""
        try:
            return self._at(points, sample or self._likelihood)
        except ModelError:
            self.has_failed = True
            if len(points) == 1:
                return np.full(1, -np.inf)
            return np.concatenate([self.log_likelihoods(half, sample) for half in np.array_split(points, 2)])

    def _at(self, points: Floats, likelihood: Likelihood) -> Floats:
        logs = likelihood.total(likelihood.flat(self.values_of(points)))
        logs = logs.reshape(len(logs), -1)
        # With inner integrals, the jackknife takes the bias out.
        whole = logs[0] if len(logs) == 1 else logs[0] - (len(logs) - 2) * (logs[1:] - logs[0]).mean(axis=0)
        return with_infinities(np.broadcast_to(whole, len(points)))

    def _steps(self) -> dict[str, Floats]:
        job, name = self._likelihood.job, self._likelihood.model.name
        needs, start = job.needs[name], self.box.inside((self.box.low + self.box.high) / 2)
        start[: len(self.listed)] = [own[len(own) // 2] for own in self.listed.values()]
        steps = {
            name: own
            for name, own in self.listed.items()
            if name == needs.spread or needs.parameters.get(name, Quantity()).whole
        }

        def fails(names: list[str]) -> bool:
            between = [
                self.listed[name][:2] @ [0.618, 0.382] if name in names else x
                for name, x in zip(self.names, start, strict=True)
            ]
            try:
                self._at(np.array([between]), self._likelihood)
            except ModelError:
                return True
            return False

        others = [name for name in self.listed if name not in steps]
        failing = [name for name in others if fails([name])] if others and fails(others) else []
        return steps | {name: self.listed[name] for name in failing}
