"""Where a fit's figures may mislead, in plain sentences."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from infosurf.fitting.model_fit import ModelFit
from infosurf.inference.cells import KINDS
from infosurf.inference.check import MEAN
from infosurf.inference.profiles import DROP
from infosurf.study.axes import Quantity
from infosurf.study.mixture import Mixture

FAILS = 0.01
"""A model fails its check if replicates stray as far as the data at most this often."""
_CROWDED, _FAR_SCORE, _SLIGHT_SHARE, _ROUGH = 0.9, 3.0, 0.05, 0.25


def of(fits: Sequence[ModelFit], winner: str) -> Iterator[str]:
    """The winner's come first. The others' ranges and grids count too, since those may be why they lost."""
    best = next(own for own in fits if own.name == winner)
    yield from _check(best, len(fits) > 1)
    for own in (best, *(own for own in fits if own is not best and own.is_possible)):
        if own.estimates.summits:
            yield from (f"{own.name}: {sentence}" for sentence in (*_edges(own), *_grids(own), *_limits(own)))
        yield from (f"{own.name}: {sentence}" for sentence in _twins(own))
        if own.posterior.error > _ROUGH:
            yield (
                f"{own.name}: its log evidence has a numerical error of {own.posterior.error:.2f}. "
                "Raise `points` in [information]."
            )


def _check(fit: ModelFit, has_rivals: bool) -> Iterator[str]:
    check = fit.check
    if check.worst is not None and check.p_value <= FAILS:
        line = check.worst
        where = KINDS[line["by"]]
        form = "{:.3g}" if line["action"] == MEAN else "{:.0%}"
        what = f"the rate of {line['action']}" + ("" if line["move"] == "action" else f" ({line['move']})")
        what = f"the mean {line['move']}" if line["action"] == MEAN else what
        observed, low, high = (form.format(line[name]) for name in ("observed", "low", "high"))
        yield (
            f"{'Even the best model' if has_rivals else 'The model'}, {fit.name}, fails the check of fit: "
            f"{'overall' if line['level'] == 'any' else where.format(line['level'])}, {what} was {observed}, "
            f"where it predicts {low} to {high} (p ≤ {check.p_value:.3f}). It does not describe these data "
            "well, so read its estimates with care."
        )
    if check.unknown:
        moves = " and ".join(check.unknown)
        yield f"The check of fit leaves out the moves of {moves}, whose situation is not always recorded."


def _edges(fit: ModelFit) -> Iterator[str]:
    estimates = fit.estimates
    ranges, (weights, points) = estimates.ranges, fit.posterior.points
    spans = (estimates.intervals[0] <= ranges.box.low) & (estimates.intervals[1] >= ranges.box.high)
    for at in np.flatnonzero(estimates.at_bound & ~spans & ~ranges.box.is_share).tolist():
        name, value = ranges.names[at], ranges.shown(at, estimates.summits[0].point[at])
        remedy = "It can go no farther." if _is_limit(fit, at) else "Widen the range."
        yield f"{name} sits on the edge of its range, at {value:g}. {remedy}"
    for own in (own for own in fit.likelihood.prior.others if own.distribution and own.name in points):
        assert own.distribution
        mean, is_unbounded = np.average(points[own.name], weights=weights), np.isinf(ranges.ends[own.name][1])
        if is_unbounded and abs(own.distribution.scores_of(np.array(mean))) > _FAR_SCORE:
            yield f"{own.name} sits on the edge of its prior, far in the tail at {mean:.3g}. Widen the prior."


def _is_limit(fit: ModelFit, at: int) -> bool:
    """Whether an estimate is at an end of all that its parameter may be."""
    ranges = fit.estimates.ranges
    limits = fit.likelihood.job.needs[fit.name].parameters.get(ranges.names[at], Quantity())
    return ranges.shown(at, fit.estimates.summits[0].point[at]) in (limits.low, limits.high)


def _grids(fit: ModelFit) -> Iterator[str]:
    ranges, coarse = fit.estimates.ranges, []
    for at, (name, values) in enumerate(ranges.listed.items()):
        low, high = fit.estimates.intervals[:, at]
        is_sparse = np.count_nonzero((values >= low) & (values <= high)) < 2
        is_settled = name in ranges.steps or fit.estimates.at_bound[at] and not _is_limit(fit, at)
        if not is_settled and (is_sparse or fit.posterior.on_grid.marginal(name).max() > _CROWDED):
            coarse.append(name)
    if coarse:
        yield (
            f"the grid of {' and '.join(coarse)} is too coarse for its posterior interval to mean anything, "
            "and the evidence depends on where its values fall. The estimates hold. Give a finer grid or a "
            "distribution."
        )


def _limits(fit: ModelFit) -> Iterator[str]:
    if fit.estimates.ranges.has_failed:
        yield "it gives no probabilities in a part of its priors' range, which the estimates leave out."


def _twins(fit: ModelFit) -> Iterator[str]:
    """Two types that matter, whose players can all be given to either at little cost in likelihood."""
    likelihood, estimates = fit.likelihood, fit.estimates
    if not isinstance(mixture := likelihood.model, Mixture):
        return
    values = estimates.ranges.values_of(
        estimates.summits[0].point[None] if estimates.summits else np.zeros((1, 0))
    )
    shares = (
        np.hstack([values[name] for name in mixture.share_names])
        if mixture.shares is None
        else mixture.shares
    )
    pairs = [pair for pair in combinations(range(len(shares)), 2) if shares[list(pair)].sum() > _SLIGHT_SHARE]
    moved = np.tile(shares, (1 + 2 * len(pairs), 1))
    for line, (taker, giver) in zip(
        moved[1:], (own for pair in pairs for own in (pair, pair[::-1])), strict=True
    ):
        line[taker], line[giver] = line[taker] + line[giver], 0
    values |= zip(mixture.share_names, moved.T, strict=True)
    logs = likelihood.total(likelihood.flat(values))[0].ravel()
    for pair, falls in zip(pairs, (logs[0] - logs[1:]).reshape(-1, 2), strict=True):
        if falls.max() < DROP:
            first, second = (mixture.types[at].name for at in pair)
            yield f"the types {first} and {second} cannot be told apart by these data. Add their shares up."
