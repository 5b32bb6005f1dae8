"""Monte Carlo: the mean of exact log ratios over simulated datasets, and its standard error."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from infosurf.errors import RunError
from infosurf.information.integration import REPLICATES, bias_and_error
from infosurf.information.sampled import surprises
from infosurf.information.sampled.scoring import log_likelihoods
from infosurf.information.sampled.simulation import numbered_sessions
from infosurf.study.axes import Floats
from infosurf.study.criteria import Divergence
from infosurf.study.population import Population
from infosurf.study.sessions import Sessions

_MISSED = 4
"""Samples that meet an event this often on average still miss it altogether one time in fifty."""


class Estimate(NamedTuple):
    """In nats. `samples` is the number of datasets simulated from each model that was needed.

    `integration_error` is the part of the standard error that more samples would not shrink.
    """

    information: float
    standard_error: float
    samples: int
    integration_error: float = 0.0


class Tally(NamedTuple):
    """What some samples gave, with one entry for each term of the criterion.

    `low` and `high` are the extreme values met. `missed` is how far events too rare to meet may move
    `sums`: the largest √min(4, expected count) × change in value. `shifts`, of shape (REPLICATES, terms),
    is how far `sums` move when the integrals over continuous priors leave out each set of points.
    """

    sums: Floats
    squares: Floats
    low: Floats
    high: Floats
    missed: Floats
    shifts: Floats

    @classmethod
    def of(cls, lines: Floats) -> "Tally":
        """From its fields, one under another."""
        sums, squares, low, high, missed, *shifts = lines
        return cls(
            sums,
            squares,
            low,
            high,
            missed,
            np.reshape(shifts or np.zeros((REPLICATES, len(sums))), (REPLICATES, -1)),
        )

    @classmethod
    def joined(cls, parts: Iterable["Tally"]) -> "Tally":
        sums, squares, low, high, missed, shifts = map(np.array, zip(*parts, strict=True))
        extremes = low.min(axis=0), high.max(axis=0), missed.max(axis=0)
        return cls(sums.sum(axis=0), squares.sum(axis=0), *extremes, shifts.sum(axis=0))


class Sampling(NamedTuple):
    """Sampling goes on past `samples`, in stages and up to `most`, until the error is `target_error`."""

    samples: int
    seed: int
    target_error: float = math.inf
    most: int = 0

    def after(self, found: Estimate) -> range:
        """The numbers of the next stage's samples; none once the estimate is good enough."""
        done, fixed = found.samples, found.integration_error
        error = math.sqrt(max(found.standard_error**2 - fixed**2, 0)) if fixed else found.standard_error
        target = (
            math.sqrt(max(self.target_error**2 - fixed**2, self.target_error**2 / 4))
            if fixed
            else self.target_error
        )
        if not error > target:
            return range(done, done)
        return range(done, math.ceil(min(self.most, 1.05 * done * min(error / target, 1e6) ** 2)))


def monte_carlo(
    populations: Sequence[Population],
    terms: Sequence[Divergence],
    samples: int,
    seed: int,
    target_error: float = math.inf,
    most: int = 0,
) -> Estimate:
    """Average each term's exact log ratio over datasets simulated from its model, as `Sampling` says."""
    sampling, stage, tallies = Sampling(samples, seed, target_error, most), range(samples), []
    while stage:
        tallies.append(tally(populations, terms, sampling, stage, stage))
        found = estimate(terms, Tally.joined(tallies), stage.stop)
        stage = sampling.after(found)
    return found


def estimate(terms: Sequence[Divergence], whole: Tally, samples: int) -> Estimate:
    """The estimate from the tally of all samples.

    A term's error is that of its mean, but at least what four more events would add, each of the most
    extreme kind known, or of 1 nat. The samples alone cannot show an event that they never met.

    A jackknife over the sets of points takes out the bias of the integrals' logarithms.
    """
    if np.isinf(whole.sums).any():
        return Estimate(math.inf, math.nan, samples)
    means = whole.sums / samples
    variances = np.maximum(whole.squares - whole.sums * means, 0) / (samples - 1)
    extreme = np.maximum(np.maximum(whole.high - means, means - whole.low), 1)
    unseen = np.maximum(math.sqrt(_MISSED) * extreme, whole.missed) / samples
    weights, errors = _weights(terms), np.maximum(np.sqrt(variances / samples), unseen)
    bias, fixed = bias_and_error(whole.shifts @ weights / samples)
    return Estimate(float(weights @ means - bias), math.hypot(*weights * errors, fixed), samples, fixed)


def tally(
    populations: Sequence[Population],
    terms: Sequence[Divergence],
    sampling: Sampling,
    stage: range,
    share: range,
) -> Tally:
    """Simulate and score the samples numbered `share`, which lie within a `stage` of the sampling."""
    by_term = []
    for term in terms:
        parts = [Tally.of(np.array([[0], [0], [np.inf], [-np.inf], [0]]))]  # That of no samples.
        for first, datasets in numbered_sessions(populations[term.model], sampling.seed, stage, share):
            parts.append(_tally_batch(populations, terms, term, sampling, first, datasets))
            if np.isinf(parts[-1].sums).any():
                break
        by_term.append(np.vstack(Tally.joined(parts)))
    return Tally.of(np.hstack(by_term))


def _tally_batch(
    populations: Sequence[Population],
    terms: Sequence[Divergence],
    term: Divergence,
    sampling: Sampling,
    first: int,
    datasets: Sessions,
) -> Tally:
    """One term's tally of datasets that begin at sample `first`. Surprises are scored in the same pass."""
    truth, most = populations[term.model], max(sampling.samples, sampling.most)
    copies = surprises.altered(truth.treatment, datasets, first, sampling.samples, sampling.seed)
    light = surprises.from_light_points(truth, most, sampling.seed) if first == 0 else []
    scored = Sessions.joined([datasets, *light, copies]) if light or len(copies) else datasets
    by_model = {
        m: log_likelihoods(populations[m], scored, sampling.seed, first) for m in (term.model, *term.rivals)
    }
    logs, values, left_out = _scored(terms, term, by_model, truth.name, len(datasets))
    own, met = values[: len(datasets)], values[: len(scored) - len(copies)]

    originals, altered = slice(len(copies)), slice(len(met), None)
    gained = copies.log_nature() - datasets.between(0, len(copies)).log_nature()
    log_odds = logs[term.model, altered] - logs[term.model, originals] + gained
    possible = log_odds > -np.inf
    if np.isinf(met).any() or np.isinf(values[altered][possible]).any():
        return Tally.of(np.full((5, 1), np.inf))
    expected = most * truth.treatment.schedule.matches * np.exp(log_odds[possible].clip(max=10))
    jumps = np.abs(values[altered] - values[originals])[possible]
    missed = (np.sqrt(expected.clip(max=_MISSED)) * jumps).max(initial=0)
    shifts = [(others[: len(own)] - own).sum() for others in left_out]
    return Tally.of(
        np.array([own.sum(), np.square(own).sum(), met.min(), met.max(), missed, *shifts])[:, None]
    )


def plain_tally(
    terms: Sequence[Divergence], term: Divergence, by_model: Mapping[int, Floats], name: str
) -> Tally:
    """One term's, without surprises, from log likelihoods of the datasets of the model with this `name`."""
    _, values, left_out = _scored(terms, term, by_model, name, None)
    if np.isinf(values).any():
        return Tally.of(np.full((5, 1), np.inf))
    shifts = [(others - values).sum() for others in left_out]
    return Tally.of(np.c_[[values.sum(), np.square(values).sum(), values.min(), values.max(), 0, *shifts]])


def _scored(
    terms: Sequence[Divergence], term: Divergence, by_model: Mapping[int, Floats], name: str, own: int | None
) -> tuple[Floats, Floats, list[Floats]]:
    """The log likelihoods, the `_values`, and those without each set of points. `own` datasets come first."""
    variants = np.zeros((len(term.against), max(map(len, by_model.values())), by_model[term.model].shape[1]))
    for m, found in by_model.items():
        variants[m] = found
    if np.isinf(variants[term.model, 0, :own]).any():
        raise RunError(
            f"model {name} allows its own data only in a sliver of its prior, which the integral did "
            "not find. Let it tremble, or list its parameters' values."
        )
    with np.errstate(invalid="ignore"):  # The model itself may rule an altered copy out.
        values, *left_out = _values(terms, term, variants)
    return variants[:, 0], values, left_out


def _values(terms: Sequence[Divergence], term: Divergence, logs: Floats) -> Floats:
    """What each dataset from `term`'s model adds, before `_weights`. `logs` is (models, ..., datasets).

    That is its log ratio. But a lopsided term's sum lies largely on datasets that only the rivals
    produce, so every model's datasets carry the part l_leader / Σ l of it.
    """
    leader = next((other for other in terms if other.is_lopsided), None)
    if leader is None:
        return term.log_ratio(logs)
    part = np.exp(logs[leader.model] - np.logaddexp.reduce(logs[[other.model for other in terms]]))
    values = np.where(part > 0, leader.weight * part * leader.log_ratio(logs), 0)
    if term is not leader:
        values += term.weight * term.log_ratio(logs)
    return values / sum(leader.rivals.values())


def _weights(terms: Sequence[Divergence]) -> Floats:
    """Each term's factor on its `_values`, which are kept near 1 so that their squares cannot underflow."""
    leader = next((term for term in terms if term.is_lopsided), None)
    return np.array([sum(leader.rivals.values()) if leader else term.weight for term in terms])
