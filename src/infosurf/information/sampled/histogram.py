"""The paper's Parameter-Sampled estimator, which counts how often simulated datasets recur."""

import math
from collections.abc import Sequence

import numpy as np

from infosurf.information.kernels.keys import distinct
from infosurf.information.sampled.estimators import Estimate
from infosurf.information.sampled.simulation import batches, random_stream, simulate
from infosurf.study.criteria import Divergence
from infosurf.study.table import Table

_UNSEEN = math.exp(-16)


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
