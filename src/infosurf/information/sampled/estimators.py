"""Information from simulated datasets: unbiased Monte Carlo, and the paper's histogram."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from infosurf.information.kernels.keys import distinct
from infosurf.information.sampled.scoring import log_likelihoods
from infosurf.information.sampled.simulation import batches, random_stream, simulate
from infosurf.study.criteria import Divergence
from infosurf.study.table import Table

_UNSEEN = math.exp(-16)


class Estimate(NamedTuple):
    """In nats. `samples` is the number of datasets simulated from each model that was needed."""

    information: float
    standard_error: float
    samples: int


def monte_carlo(
    tables: Sequence[Table],
    terms: Sequence[Divergence],
    samples: int,
    seed: int,
    target_error: float = math.inf,
    most: int = 0,
) -> Estimate:
    """Average each term's exact log ratio over datasets simulated from its model.

    Sampling goes on, up to `most`, until the standard error is at most `target_error`.
    """
    design = tables[0].design
    streams = [random_stream(seed, design, tables[term.model].model.name) for term in terms]
    weights = np.array([term.weight for term in terms])
    sums, squares, done = np.zeros(len(terms)), np.zeros(len(terms)), 0
    while True:
        for size in batches(design, samples - done):
            for t, (term, rng) in enumerate(zip(terms, streams, strict=True)):
                truth = tables[term.model]
                datasets = simulate(truth, truth.draw(rng, size), rng)
                logs = np.zeros((len(tables), size))
                for m, table in enumerate(tables):
                    if m == term.model or term.against[m]:
                        logs[m] = log_likelihoods(table, datasets)
                ratios = term.log_ratio(logs)
                if np.isinf(ratios).any():
                    return Estimate(math.inf, math.nan, done + size)
                sums[t] += ratios.sum()
                squares[t] += np.square(ratios).sum()
        done = samples
        variances = np.maximum(squares - sums**2 / done, 0) / (done - 1)
        error = math.sqrt(weights**2 @ variances / done)
        if error <= target_error or done >= most:
            return Estimate(float(weights @ sums / done), error, done)
        samples = math.ceil(min(most, 1.05 * done * min(error / target_error, 1e6) ** 2))


def histogram(tables: Sequence[Table], terms: Sequence[Divergence], samples: int, seed: int) -> Estimate:
    """The paper's estimator: (count + e⁻¹⁶) / samples stands for each likelihood. It has no error bar."""
    design = tables[0].design
    # Two 64-bit digests stand for a dataset, so that memory does not grow with the game.
    mixers = np.random.default_rng(0).integers(2**63, size=(int(design["pairs"] * design["rounds"]), 2))
    digests = []
    for table in tables:
        rng = random_stream(seed, design, table.model.name)
        for size in batches(design, samples):
            digests.append(simulate(table, table.draw(rng, size), rng).reshape(size, -1) @ mixers)
    seen, which = distinct(np.vstack(digests))
    counts = np.stack([np.bincount(own, minlength=len(seen)) for own in which.reshape(len(tables), -1)])
    likelihoods = (counts + _UNSEEN) / samples
    return Estimate(sum(term.weight * term.total(likelihoods) for term in terms), math.nan, samples)
