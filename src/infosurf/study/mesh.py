"""All of a model's parameters at one design, as arrays that broadcast against each other.

Axis 0 runs over studies, sessions or players, where those have values of their own. Then come the levels
in turn: an axis for each parameter that has listed values, and one for the *cloud* of points that stands
for all of the level's continuous parameters.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from infosurf.study.axes import Design, Floats, describe
from infosurf.study.mixture import SHARES, Mixture, types_of
from infosurf.study.model import Model
from infosurf.study.parameters import SESSION, STUDY, Parameter
from infosurf.study.posterior import log_of
from infosurf.study.prior import Perception, Prior


@dataclass
class Level:
    """`axes` has the axis of each listed parameter. Their `weights` may depend on those of earlier levels."""

    axes: dict[str, int] = field(default_factory=dict)
    weights: Floats = field(default_factory=lambda: np.ones(()))
    continuous: list[Parameter] = field(default_factory=list)
    has_shares: bool = False
    cloud_axis: int = 0


class Mesh:
    """`listed` has the values of each parameter that has an axis, a perceived one among them.

    `spread` names the parameter on which that one's weights depend, or is empty.
    """

    def __init__(
        self, model: Model | Mixture, prior: Prior, perception: Perception | None, design: Design
    ) -> None:
        self.model, self.levels, self._copula = model, [Level(), Level(), Level()], prior.copula
        self.levels[STUDY].has_shares = isinstance(model, Mixture) and model.shares is None
        axes: list[dict[str, Floats]] = [dict(prior.grid.axes), {}, {}]
        for parameter in prior.others:
            if parameter.axis is None:
                self.levels[parameter.level].continuous.append(parameter)
            else:
                axes[parameter.level][parameter.name] = parameter.axis.values
        is_perceived = perception and any(perception.name in kind.names for kind in types_of(model))
        self.spread = perception.spread if perception and is_perceived else ""
        if perception and is_perceived:
            values, given_spread = perception.points(design, prior.grid.axes[perception.spread])
            axes[SESSION] = {perception.name: values} | axes[SESSION]

        self.ndim = 1
        for level, own in zip(self.levels, axes, strict=True):
            level.axes = {name: self.ndim + at for at, name in enumerate(own)}
            level.cloud_axis = self.ndim + len(own)
            self.ndim = level.cloud_axis + 1
        self.axis_of = {name: axis for level in self.levels for name, axis in level.axes.items()}
        self.listed = {name: self.along(own[name], [self.axis_of[name]]) for own in axes for name in own}

        for level in self.levels:
            level.weights = np.ones([1] * self.ndim)
        self.levels[STUDY].weights = self.of_study(prior)
        for parameter in prior.others:
            if parameter.axis is not None:
                level = self.levels[parameter.level]
                level.weights = level.weights * self.along(
                    parameter.axis.weights, [level.axes[parameter.name]]
                )
        if perception and is_perceived:
            spanned = [self.axis_of[perception.spread], self.axis_of[perception.name]]
            self.levels[SESSION].weights = self.levels[SESSION].weights * self.along(given_spread, spanned)

    def along(self, array: Floats, axes: Collection[int]) -> Floats:
        """An array whose axes become these of the mesh, which must be in rising order."""
        return np.expand_dims(array, [axis for axis in range(self.ndim) if axis not in axes])

    def of_study(self, prior: Prior) -> Floats:
        """The weights of a prior on the study's axes."""
        return self.along(prior.weights, self.levels[STUDY].axes.values())

    def weights_on(self, shape: Sequence[int], prior: Prior) -> Floats:
        """The weights of all levels, with `prior` for the study's, summed where `shape` has length 1."""
        operands: list = []
        for weights in (self.of_study(prior), *(level.weights for level in self.levels[1:])):
            operands += [weights.squeeze(), [axis for axis, size in enumerate(weights.shape) if size > 1]]
        listed = {axis for axes in operands[1::2] for axis in axes}
        kept = [axis for axis, size in enumerate(shape) if size > 1 and axis in listed]
        return np.broadcast_to(self.along(np.einsum(*operands, kept, optimize=True), kept), shape)

    def dimensions(self, level: int, known: Collection[str] = ()) -> int:
        """How many normal scores a level's continuous parameters take, apart from `known` ones."""
        own = self.levels[level]
        shares = len(types_of(self.model)) - 1 if own.has_shares and SHARES not in known else 0
        return sum(parameter.name not in known for parameter in own.continuous) + shares

    def weights(self, level: int, values: Mapping[str, Floats], known: Mapping[str, Floats]) -> Floats:
        """Of a level's listed parameters, given the earlier levels' `values` and some `known` ones."""
        own, weights = self.levels[level], self.levels[level].weights
        if level == SESSION and self.spread:
            gaps = np.abs(values[self.spread][..., None] - self.listed[self.spread].ravel())
            weights = np.take_along_axis(weights, gaps.argmin(axis=-1), self.axis_of[self.spread])
        axes = tuple(own.axes.values())
        for name in (name for name in own.axes if name in known):
            weights = np.where(values[name] == known[name], weights, 0)
        if level == STUDY and self._copula and (scores := self._scores_of(known)):
            logs = log_of(weights) + self._copula.log_density(values, scores)
            weights = np.exp(logs - logs.max(axis=axes, keepdims=True))
        return weights if weights is own.weights else weights / weights.sum(axis=axes, keepdims=True)

    def continuous(
        self,
        level: int,
        scores: Sequence[Floats],
        values: Mapping[str, Floats],
        known: Mapping[str, Floats] = {},
    ) -> dict[str, Floats]:
        """Those that are not `known`, from standard normal `scores` and the earlier parameters' `values`."""
        remaining, found = iter(self.learnt(scores, values, known) if level == STUDY else scores), {}
        for parameter in self.levels[level].continuous:
            if parameter.distribution and parameter.name not in known:
                found[parameter.name] = parameter.distribution.at(next(remaining), values)
        if (
            isinstance(self.model, Mixture)
            and self.levels[level].has_shares
            and self.model.share_names[0] not in known
        ):
            found |= self.model.shares_at(list(remaining))
        return found

    def learnt(
        self, scores: Sequence[Floats], listed: Mapping[str, Floats], known: Mapping[str, Floats] = {}
    ) -> Sequence[Floats]:
        """The study's scores as its distributions take them, which a fit may have changed."""
        return self._copula.scores(scores, listed, self._scores_of(known)) if self._copula else scores

    def _scores_of(self, known: Mapping[str, Floats]) -> dict[int, Floats]:
        """Those behind the study's known continuous parameters, by their places."""
        continuous = self.levels[STUDY].continuous
        found = {
            at: own.distribution.scores_of(known[own.name])
            for at, own in enumerate(continuous)
            if own.distribution and own.name in known
        }
        if isinstance(self.model, Mixture) and self.model.share_names[0] in known:
            found |= enumerate(self.model.scores_of(known), len(continuous))
        return found


def continuous_prior(model: Model | Mixture, prior: Prior) -> list[str]:
    """What the study's normal scores stand for, in their order."""
    found = [
        f"{own.name}: {own.distribution.kind} with {describe(own.distribution.settings)}"
        for own in prior.others
        if own.distribution and own.level == STUDY
    ]
    return found + (
        [", ".join(model.share_names)] if isinstance(model, Mixture) and model.shares is None else []
    )
