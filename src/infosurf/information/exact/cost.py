"""What an exact design will cost, from a few paths followed to their ends (Knuth's estimate of a tree)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from infosurf.information.exact.automaton import TooLarge
from infosurf.information.exact.counting import Counter, Frontier
from infosurf.information.exact.integrals import DIRECT_COST, Classes
from infosurf.information.exact.likelihoods import Finisher, Prepared
from infosurf.information.kernels.vectors import LANES
from infosurf.study.table import Table

MAX_SECONDS = 24 * 3600
_RICH_ROWS = 16
_LONE_SHORTFALL = 8
_NODES, _WORDS = 1000, 5e7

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
    counter, layout = Counter(prepared.layout), prepared.layout
    # One node a round finds only some of the classes, but spares a hopeless design the fuller probe.
    for lone in (True, False) if layout.outcomes ** layout.partners.shape[1] > 2000 else (False,):
        cost = _probe(tables, prepared, counter, lone)
        if (seconds := cost.summing(1) * (_LONE_SHORTFALL if lone else 1)) > MAX_SECONDS:
            raise TooLarge.because(f"each design would take over {seconds / 3600:,.0f} core-hours")
    return cost


def _probe(tables: Sequence[Table], prepared: Prepared, counter: Counter, lone: bool) -> Cost:
    rng, frontier = np.random.default_rng(0), counter.start
    paths, keys = 1.0, 0.0
    while not counter.is_last(frontier):
        sample = _sample(counter, frontier, lone, rng)
        reached, done = counter.advance(sample)
        # A few paths may by chance have few nodes; then the nodes are the safer measure of their share.
        thin = 1 if lone else max(1, len(frontier.ways) / len(frontier) * done / sample.starts[done])
        keys += 5 * paths * thin / done * len(reached.ways)
        frontier, paths = reached, paths * thin * len(reached) / done
        if paths * _CLASS > MAX_SECONDS:
            raise TooLarge.because(f"each design has over {paths:.0e} classes of datasets")
    chunk = counter.finish(_sample(counter, frontier, lone, rng))
    terms, columns = chunk.terms(), np.arange(len(chunk.last[0]))
    multiplicity, _ = Finisher(chunk, [columns]).finish(
        0, len(terms), np.zeros((len(terms), 1), int), terms.sum()
    )
    classes = paths * int(np.count_nonzero(multiplicity)) / len(terms)

    work = 0.0
    for model, family in zip(prepared.models, prepared.layout.family, strict=True):
        own = Classes.of(chunk, family)[0]
        for group in model.split:
            if max(len(set(rows)) for rows in group.form) > _RICH_ROWS:
                # Nearly every class is the model's own, and ever fewer of them fill a matrix product.
                size = classes * (1 if classes < 1e8 else DIRECT_COST / 2)
            else:
                size = min(math.prod(map(len, own.merged(group.form)[0].lists)), DIRECT_COST * classes)
            work += size * group.points.count
    points = sum(t.size * int(model.sizes.sum()) for t, model in zip(tables, prepared.models, strict=False))
    states = sum(len(lead) for both in prepared.layout.leads for lead in both)
    integrals = work * _MULTIPLY_ADD
    return Cost(
        classes=classes,
        paths=paths,
        counting=keys * _KEY + paths * terms.mean() * _TERM,
        setup=_DESIGN + points * _ROW_POINT + states * _MEMORY + min(integrals / 8, 0.04),
        integrals=integrals,
        bytes_a_design=2 * sum(model.points.rows.nbytes for model in prepared.models),
    )


def _sample(counter: Counter, frontier: Frontier, lone: bool, rng: np.random.Generator) -> Frontier:
    """Random paths, as many as take a moment to play a round from; or one node of one."""
    order = rng.permutation(len(frontier))
    if lone:
        return replace(frontier.take(order[:1]), starts=np.arange(2)).take(np.arange(1))
    pairs, _, outcomes, words = counter.rounds[len(frontier.classes)].steps[0].shape
    nodes = np.diff(frontier.starts)[order].cumsum()
    most = min(_NODES, _WORDS / (max(words, 1) ** 2 * float(outcomes) ** pairs))
    return frontier.take(order[: 1 + np.searchsorted(nodes, most)])
