"""What an exact design will cost, from a few paths followed to their ends (Knuth's estimate of a tree)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from infosurf.information.exact.automaton import TooLarge
from infosurf.information.exact.counting import Counter, Frontier
from infosurf.information.exact.integrals import DIRECT_COST, Classes
from infosurf.information.exact.likelihoods import Finisher, Prepared
from infosurf.information.kernels.vectors import LANES
from infosurf.study.table import Table

MAX_CLASSES = 1e14
_NODES = 400

# Seconds for one of each, on one AVX2 core; docs/benchmarks.md compares the predictions with runs.
_CLASS = 0.4e-9
_LOGARITHM = 0.75e-9
_TERM = 1.8e-9
_KEY = 20e-9
_MULTIPLY_ADD = 0.06e-9
_ROW_POINT = 25e-9
_MEMORY = 2e-4
_DESIGN = 6e-3


@dataclass(frozen=True)
class Cost:
    """Core-seconds: `counting` once for all designs of a layout, `setup` for each design in each block."""

    classes: float
    paths: float
    counting: float
    setup: float
    integrals: float
    bytes_a_design: float

    def summing(self, logarithms: int) -> float:
        """Core-seconds for one design, beside the counting and setup."""
        return self.integrals + self.classes * (_CLASS + _LOGARITHM * logarithms)

    def seconds(self, designs: int, pieces: int, logarithms: int) -> float:
        """Core-seconds for a batch of designs, cut into pieces."""
        idle = -designs % LANES * (self.summing(logarithms) - self.integrals)
        return self.counting + designs * (self.summing(logarithms) + pieces * self.setup) + idle


def estimate(tables: Sequence[Table]) -> Cost:
    """Raises `TooLarge` as soon as the design is seen to be hopeless."""
    prepared = Prepared.of(tables, {})
    counter, rng = Counter(prepared.layout), np.random.default_rng(0)
    frontier, scale, keys = counter.start, 1.0, 0.0
    while not counter.is_last(frontier):
        sample = _sample(frontier, rng)
        reached, done = counter.advance(sample)
        scale *= len(frontier) / done
        keys += 5 * scale * len(reached.ways)
        frontier = reached
        if scale * len(frontier) > MAX_CLASSES:
            raise TooLarge.because(f"each design has over {MAX_CLASSES:.0e} classes of datasets")
    paths = scale * len(frontier)
    chunk = counter.finish(_sample(frontier, rng))
    terms, width = chunk.terms(), len(chunk.last[0])
    found = Finisher(chunk, [np.arange(width)]).finish(0, len(terms), np.zeros((len(terms), 1)), terms.sum())
    classes = paths * np.count_nonzero(found[0]) / len(terms)

    work = points = 0.0
    for model, family in zip(prepared.models, prepared.layout.family, strict=True):
        own = Classes.of(chunk, family)[0]
        products = sum(math.prod(map(len, own.merged(g.form)[0].lists)) * g.points.count for g in model.split)
        work += min(products, DIRECT_COST * classes * model.points.count)
    for table, model in zip(tables, prepared.models, strict=False):
        points += table.size * int(model.sizes.sum())
    states = sum(lead.shape[0] for both in prepared.layout.leads for lead in both)
    integrals = work * _MULTIPLY_ADD
    return Cost(
        classes=classes,
        paths=paths,
        counting=keys * _KEY + paths * terms.mean() * _TERM,
        setup=_DESIGN + points * _ROW_POINT + states * _MEMORY + min(integrals / 8, 0.04),
        integrals=integrals,
        bytes_a_design=2 * sum(model.points.rows.nbytes for model in prepared.models),
    )


def _sample(frontier: Frontier, rng: np.random.Generator) -> Frontier:
    """Random paths, as many as have a few hundred nodes; fewer where each node has many outcomes."""
    order = rng.permutation(len(frontier))
    nodes = np.diff(frontier.starts)[order].cumsum()
    return frontier.take(
        order[: 1 + np.searchsorted(nodes, _NODES / max(1, frontier.seats.shape[2] - 4) ** 3)]
    )
