"""Simulated studies, each fitted as `fit` would fit it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from infosurf.information.levels import Levels, Measure
from infosurf.information.likelihood import session_logs
from infosurf.information.sampled.scoring import log_likelihoods
from infosurf.information.sampled.simulation import batch_size, simulate
from infosurf.information.sampled.streams import random_stream
from infosurf.job.job import Job
from infosurf.study.axes import Design, Floats
from infosurf.study.mixture import TYPE, Mixture
from infosurf.study.parameters import PLAYER, STUDY
from infosurf.study.population import Population
from infosurf.study.posterior import log_of, log_sum_exp, normalise
from infosurf.study.sessions import Drawn, Sessions

_HELD = 2_000_000


@dataclass(frozen=True)
class Recovery:
    """Means over studies, with a line for each number of sessions.

    `picked[line, model]` is how often a model had the highest posterior. For each of the true model's
    `parameters`, `hit` is how often its most probable value was the true one, and `squared_error` is that
    of its posterior mean; each is NaN where it means nothing. `spread` is the deviation of the true values.
    A session's or a player's own parameter is judged in the study's first session and player.
    """

    parameters: list[str]
    picked: Floats
    hit: Floats
    squared_error: Floats
    spread: Floats


def recovery(
    job: Job, sessions: Sequence[int], studies: int, seed: int, task: tuple[Design, int]
) -> Recovery:
    """`task` is a design and the true model. A study of fewer sessions is the start of a longer one."""
    design, truth = task
    populations, rng = job.populations(design), random_stream(seed, design, "power", job.names[truth])
    rivals = (
        []
        if job.information.criterion == "parameters"
        else [m for m in range(len(populations)) if m != truth]
    )
    own, longest = populations[truth], max(sessions)
    names = parameter_names(own)
    picked, judged = np.zeros((len(sessions), len(populations))), np.zeros((len(sessions), 2, len(names)))
    true_values = []
    for size in _sizes(populations, studies, longest):
        own.rules.tidy()
        drawn = own.draw(rng, size, longest)
        first = drawn.take(np.arange(size) * longest)
        true_values.append([first.values[name][:, 0] for name in names])
        fits = {m: _Fit(populations[m], size, seed, m == truth, longest == 1) for m in (truth, *rivals)}
        for count in range(1, longest + 1):
            played = simulate(own, drawn.take(np.arange(size) * longest + count - 1), rng)
            for fit in fits.values():
                fit.add(played)
            if count in sessions:
                line = list(sessions).index(count)
                judged[line] += fits[truth].judged(first)
                if rivals:
                    picked[line] += _picks(np.column_stack([fits[m].evidence() for m in sorted(fits)]), job)
            if not any(fit.keeps_sessions for fit in fits.values()):
                own.rules.tidy()
    spread = np.hstack(true_values).std(axis=1) if names else np.zeros(0)
    return Recovery(names, picked / studies, judged[:, 0] / studies, judged[:, 1] / studies, spread)


def parameter_names(population: Population) -> list[str]:
    names, model = population.prior.names, population.model
    if isinstance(model, Mixture):
        names += [*(model.share_names if model.shares is None else ()), TYPE]
    return names


def _sizes(populations: Sequence[Population], studies: int, sessions: int) -> Iterator[int]:
    """Numbers of studies that fit in memory together."""
    whole = batch_size(populations[0].treatment)
    if not all(own.is_plain for own in populations):
        whole = max(1, whole // sessions)
    most = max(1, _HELD // max(table.size for own in populations for table in own.tables))
    for start in range(0, studies, whole):
        size = min(whole, studies - start)
        yield from (min(most, size - done) for done in range(0, size, most))


def _picks(evidence: Floats, job: Job) -> Floats:
    """How many studies pick each model. Models that tie share the pick."""
    scores = evidence + log_of(job.model_priors)
    leads = scores >= scores.max(axis=1, keepdims=True) - 1e-9
    return (leads / leads.sum(axis=1, keepdims=True)).sum(axis=0)


class _Fit:
    """One model's fit of some studies, which grow a session at a time."""

    def __init__(
        self, population: Population, studies: int, seed: int, is_true: bool, is_short: bool
    ) -> None:
        self._population, self._studies, self._seed = population, studies, seed
        self._evidence_alone = is_short and not is_true  # That is far quicker.
        self._is_on_grid = not population.mesh.dimensions(STUDY)
        self.keeps_sessions = not self._is_on_grid or (is_true and not population.is_plain)
        self.keeps_sessions |= is_true and bool(population.prior.others)
        self._sessions: list[Sessions] = []
        self._on_grid = np.tile(log_of(population.prior.weights).ravel(), (studies, 1))

    def add(self, played: Sessions) -> None:
        if self.keeps_sessions:
            self._sessions.append(played)
        if self._is_on_grid and self._evidence_alone:
            self._on_grid = log_likelihoods(self._population, played, self._seed)[0][:, None]
        elif self._is_on_grid:
            for part, logs in session_logs(self._population, played, self._seed):
                self._on_grid[part] += logs.reshape(len(logs), -1)

    def evidence(self) -> Floats:
        return log_sum_exp(self._on_grid) if self._is_on_grid else self._levels(()).of_studies()[0]

    def judged(self, truth: Drawn) -> Floats:
        """Shape (2, parameters): the hits and the squared errors, summed over the studies."""
        population, found = self._population, {}
        grid = population.prior.grid
        if self._is_on_grid:
            posterior = normalise(self._on_grid).reshape((self._studies, *grid.shape))
            for axis, (name, values) in enumerate(grid.axes.items(), 1):
                marginal = posterior.sum(
                    axis=tuple(other for other in range(1, posterior.ndim) if other != axis)
                )
                found[name] = values[marginal.argmax(axis=1)], marginal @ values
        if others := [name for name in parameter_names(population) if name not in found]:
            found |= self._by_levels(others)
        lines = []
        for name in parameter_names(population):
            (mode, mean), true = found[name], truth.values[name][:, 0]
            lines.append([np.where(np.isnan(mode), np.nan, mode == true).sum(), np.square(mean - true).sum()])
        return np.reshape(lines, (-1, 2)).T

    def _by_levels(self, names: Sequence[str]) -> dict[str, tuple[Floats, Floats]]:
        """Each parameter's mode and mean. Only a type has a mode here, and it has no mean."""
        population, unknown = self._population, np.full(self._studies, math.nan)
        level_of = {own.name: own.level for own in population.prior.others}
        measures = [
            Measure(name, level_of.get(name, STUDY), _floor(population, name))
            for name in names
            if name != TYPE
        ]
        kinds = range(len(population.types)) if TYPE in names else ()
        whole, *parts = self._levels(
            [*measures, *(Measure(TYPE, PLAYER, kind) for kind in kinds)]
        ).of_studies()
        means = np.exp(np.array(parts) - whole)
        found = {own.name: (unknown, own.origin + mean) for own, mean in zip(measures, means, strict=False)}
        return found | (
            {TYPE: (means[len(measures) :].argmax(axis=0).astype(float), unknown)} if kinds else {}
        )

    def _levels(self, measures: Sequence[Measure]) -> Levels:
        studies = np.arange(len(self._sessions) * self._studies).reshape(-1, self._studies).T
        return Levels(self._population, Sessions.joined(self._sessions), self._seed, 0, studies, measures)


def _floor(population: Population, name: str) -> float:
    """A value below all that a parameter can plausibly take."""
    drawn = population.draw(np.random.default_rng(0), 200).values[name]
    low = population.prior.grid.axes[name].min() if name in population.prior.grid.axes else drawn.min()
    return float(low - 10 * (np.ptp(drawn) or 1))
