"""The exact information of a set of designs.

Given a *point* of all that they share, designs are independent. So each is a *factor*: a matrix of the
probabilities of its datasets at every model's points. Factors multiply row by row, and rows that are
multiples of each other merge, since they say the same. The last product is never held.
"""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce

import numpy as np

from infosurf.information.exact.refusal import TooLarge
from infosurf.information.likelihood import point_log_likelihoods, session_logs
from infosurf.information.sets import sampled
from infosurf.information.sets.listing import every_session, has_separate_groups
from infosurf.study.axes import Floats
from infosurf.study.criteria import Divergence, p_log_p
from infosurf.study.mixture import TYPE, Mixture
from infosurf.study.parameters import SESSION
from infosurf.study.population import Population
from infosurf.study.posterior import log_average, log_of, with_infinities
from infosurf.study.sessions import Sessions
from infosurf.study.table import Table

_HELD, _AT_ONCE, _DATASETS = 20_000_000, 200_000, 1_000_000
_MOST_WORK = 3e10
"""In multiplications, where a logarithm counts as a hundred."""
_PARTICLES, _KEPT_PRODUCTS = 256, 512
_SAME_PLAYERS = "the same players, who differ, take part in several designs"


class Points:
    """The columns of the factors, from the models as they are `compared` at any one design.

    With `roughly`, a sample of points stands in for continuous priors, which will do to steer a search.
    """

    def __init__(
        self,
        compared: Sequence[Population],
        terms: Sequence[Divergence],
        same_players: bool,
        roughly: bool = False,
    ) -> None:
        self._terms, self._about = terms, compared[0].known
        self._models = [_ModelPoints(own, same_players, roughly) for own in self._without_copy(compared)]
        self.count = sum(len(own.weights) for own in self._models)
        self.hypotheses = np.zeros((self.count, len(self._models)))
        """Each point's weight given each of the things that are told apart."""
        starts = np.cumsum([0, *(len(own.weights) for own in self._models)])
        for m, own in enumerate(self._models):
            self.hypotheses[starts[m] : starts[m + 1], m] = own.weights
        if self._about:
            self._priors, self.hypotheses = self._models[0].given(self._about)

    def factor(self, compared: Sequence[Population], most: int = _DATASETS) -> Floats:
        """Shape (classes of datasets, points), from at `most` so many datasets of a session or a group."""
        populations, treatment = self._without_copy(compared), compared[0].treatment
        pairs = list(zip(self._models, populations, strict=True))
        one_group = has_separate_groups(treatment) and all(
            own.parts_groups(population) for own, population in pairs
        )
        parts = [
            np.exp(np.hstack([own.logs(population, sessions) for own, population in pairs]) + others[:, None])
            for sessions, others in every_session(treatment, min(most, _HELD // self.count), one_group)
        ]
        return reduce(product, [merged(np.vstack(parts))] * (treatment.schedule.groups if one_group else 1))

    def of_sets(self, factors: Sequence[Floats], sets: Iterable[Sequence[int]]) -> Floats:
        """The information of each set of the factors, in nats."""

        @lru_cache(_KEPT_PRODUCTS)
        def times(*some: int) -> Floats:
            return reduce(product, (factors[at] for at in some), np.ones((1, self.count)))

        found = []
        for own in sets:
            halves: tuple[list[int], list[int]] = [], []
            for at in sorted(own, key=lambda at: -len(factors[at])):
                min(halves, key=lambda half: math.prod(len(factors[at]) for at in half)).append(at)
            found.append(self.of_product(*(times(*half) for half in halves)))
        return np.array(found)

    def of_product(self, first: Floats, second: Floats) -> float:
        """That of a set of two."""
        first, second = sorted((first, second), key=len, reverse=True)
        count = self.hypotheses.shape[1]
        if len(first) * len(second) * count * (self.count + 100) > _MOST_WORK:
            raise TooLarge.because("the set has too many datasets")
        total, step = 0.0, max(1, _AT_ONCE // (len(second) * count))
        for start in range(0, len(first), step):
            total += self._summed(first[start : start + step], second)
        return total

    def drawn(self, factors: Sequence[Floats], model: int, count: int, rng: np.random.Generator) -> Floats:
        """Shape (models, count): log likelihoods, up to a common term, of studies drawn from a `model`."""
        weights = self.hypotheses @ self._priors if self._about else self.hypotheses[:, model]
        truths, logs = rng.choice(self.count, count, p=weights / weights.sum()), np.zeros((count, self.count))
        for factor in factors:
            bounds = factor.cumsum(axis=0)[:, truths]
            logs += log_of(factor)[(rng.random(count) * bounds[-1] >= bounds).sum(axis=0)]
        if self._about:
            likelihoods = np.exp(logs - logs.max(axis=1, keepdims=True)) @ self.hypotheses
            given = likelihoods[np.arange(count), self.hypotheses[truths].argmax(axis=1)]
            return np.log([given, likelihoods @ self._priors])
        return with_infinities(
            np.array([log_average(logs, own[None], [1])[:, 0] for own in self.hypotheses.T])
        )

    def thinned(self, factor: Floats, most: int, luck: float) -> Floats:
        """At `most` so many of its rows, drawn by their probability and scaled to stand for all."""
        if len(factor) <= most:
            return factor
        mass = factor @ self.hypotheses.mean(axis=1)
        order = (factor @ self.hypotheses[:, 0] / mass.clip(1e-300)).argsort()
        bounds = mass[order].cumsum()
        times = np.diff(np.floor(bounds * most / bounds[-1] + luck), prepend=0)
        kept = order[times > 0]
        return factor[kept] * (times[times > 0] * bounds[-1] / most / mass[kept])[:, None]

    def _summed(self, first: Floats, second: Floats) -> float:
        if self._about:
            likelihoods = np.vstack([(first * row) @ self.hypotheses for row in second])
            return float((p_log_p(likelihoods) @ self._priors - p_log_p(likelihoods @ self._priors)).sum())
        likelihoods = np.array([(first @ (second * weights).T).ravel() for weights in self.hypotheses.T])
        return sum(term.weight * term.total(likelihoods) for term in self._terms)

    def _without_copy(self, compared: Sequence[Population]) -> Sequence[Population]:
        """Information on parameters compares a model with itself."""
        return compared[1:] if self._about else compared


class _ModelPoints:
    """One model's. They are those of its prior's grid, of its tables, or drawn ones."""

    def __init__(self, population: Population, same_players: bool, roughly: bool) -> None:
        is_tied, model = sampled.ties(population, same_players), population.model
        is_one_point = not population.players_differ or (
            is_tied and population.treatment.schedule.players == 1
        )
        has_own = (
            population.players_differ
            or population.mesh.spread
            or any(own.level for own in population.prior.others)
        )
        self._drawn, self._on_grid = list[dict[str, Floats]](), not (is_tied or population.clouds)
        if population.clouds and not (roughly and is_one_point and (is_tied or not has_own)):
            raise TooLarge.because(f"the prior of model {population.name} is continuous")
        if is_tied and not is_one_point:
            raise Entangled.because(_SAME_PLAYERS)
        if self._on_grid:
            grid = population.prior.grid
            self.weights = population.prior.weights.ravel()
            self._values = [dict(zip(grid.axes, grid.points().T, strict=True))]
        elif population.clouds:
            drawn = {
                name: own[:, 0]
                for name, own in population.draw(np.random.default_rng(0), _PARTICLES).values.items()
            }
            kinds = [drawn.get(TYPE, np.zeros(_PARTICLES)) == kind for kind in range(len(population.types))]
            self._drawn = self._values = [{name: own[here] for name, own in drawn.items()} for here in kinds]
            self.weights, self._all = np.full(_PARTICLES, 1 / _PARTICLES), set(population.prior.names)
        else:
            shares = model.shares if isinstance(model, Mixture) and model.shares is not None else [1.0]
            tables = list(zip(shares, population.tables, strict=True))
            self.weights = np.concatenate([share * table.weights() for share, table in tables])
            self._values = [
                table.points | {TYPE: np.full(table.size, kind)} for kind, (_, table) in enumerate(tables)
            ]

    def parts_groups(self, population: Population) -> bool:
        """Whether groups are independent at each point."""
        return not (self._on_grid and population.mesh.levels[SESSION].axes)

    def logs(self, population: Population, sessions: Sessions) -> Floats:
        """Shape (sessions, points)."""
        if self._on_grid:
            return np.vstack(
                [logs.reshape(len(logs), -1) for _, logs in session_logs(population, sessions, 0)]
            )
        if population.players_differ and sessions.people > 1:
            raise Entangled.because(_SAME_PLAYERS)
        tables = population.tables
        if self._drawn:
            tables = [
                Table(own.treatment, own.model, values, own.weights)
                for own, values in zip(tables, self._drawn, strict=True)
                if len(next(iter(values.values())))
            ]
        return np.hstack(
            [np.vstack([logs for _, logs in point_log_likelihoods(own, sessions)]) for own in tables]
        )

    def given(self, names: Sequence[str]) -> tuple[Floats, Floats]:
        """The weight of each combination of some parameters' values, and each point's given each of those."""
        if (
            (self._drawn and not self._all <= set(names))
            or not self._drawn
            and any(name not in own for own in self._values for name in names)
        ):
            raise TooLarge.because(
                "`about` names parameters that the designs of a set do not share as listed values"
            )
        if self._drawn:
            return self.weights, np.eye(_PARTICLES)
        values = np.vstack([np.column_stack([own[name] for name in names]) for own in self._values])
        combination = np.unique(values, axis=0, return_inverse=True)[1].ravel()
        if len(combination) * (combination.max() + 1) > _HELD:
            raise TooLarge.because("the parameters of `about` have too many combinations of values")
        joint = self.weights[:, None] * (combination[:, None] == np.arange(combination.max() + 1))
        priors = joint.sum(axis=0)
        return priors[priors > 0], joint[:, priors > 0] / priors[priors > 0]


class Entangled(TooLarge):
    """The designs are not independent at any few points."""


def merged(factor: Floats) -> Floats:
    """With rows that are multiples of each other added up, and none of 0."""
    factor = factor[factor.any(axis=1)]
    digits = np.rint(1e11 * log_of(factor / factor.sum(axis=1, keepdims=True)).clip(-800)).astype(np.int64)
    _, firsts, kind = np.unique(
        digits @ np.random.default_rng(0).integers(2**62, size=factor.shape[1]), True, True
    )
    totals = factor.sum(axis=1)
    return factor[firsts] * (np.bincount(kind, totals) / totals[firsts])[:, None]


def product(first: Floats, second: Floats) -> Floats:
    if len(first) * second.size > _HELD:
        raise TooLarge.because("the set has too many datasets")
    return merged((first[:, None] * second).reshape(-1, first.shape[1]))
