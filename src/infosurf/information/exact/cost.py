"""What an exact design will cost, from a few paths followed to their ends (Knuth's estimate of a tree)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from infosurf.information.exact.classes import Classes
from infosurf.information.exact.counting import Counter, Frontier
from infosurf.information.exact.integrals import DIRECT_COST
from infosurf.information.exact.likelihoods import ClassLister
from infosurf.information.exact.prepared import Course, Prepared
from infosurf.information.exact.refusal import TooLarge
from infosurf.information.kernels.vectors import LANES
from infosurf.study.population import Population

_RICH_ROWS, _RICH_SHARING = 16, 8
"""With more rows than that, a few paths do not show a model's integrals. About so many classes share one."""
_LONE_SHORTFALL = 8
_NODES, _WORDS = 1000, 1e7

# Seconds for one of each, on one core. A plan scales them by the time that a sample of its work takes.
_CLASS = 1e-9 / LANES
_LOGARITHM = 2e-9 / LANES
_RICH_CLASS = 30e-9
_TERM = 1.8e-9
_KEY = 20e-9
_MULTIPLY_ADD = 0.06e-9
_ROW_POINT = 25e-9
_MEMORY = 2e-4
_DESIGN = 6e-3


@dataclass(frozen=True)
class Cost:
    """Core-seconds: `counting` once for all designs of a layout, `integrals` and `streaming` for each design,
    `setup` for each design in each block, and `overhead` for each block."""

    classes: float
    paths: float
    counting: float
    integrals: float
    streaming: float
    setup: float
    bytes_a_design: float = 0
    overhead: float = 0

    def divided(self, designs: int) -> float:
        """The work on a batch of designs that its pieces divide. The stream takes whole vectors of them."""
        return self.counting + designs * self.integrals + math.ceil(designs / LANES) * LANES * self.streaming

    def scaled(self, factor: float) -> "Cost":
        work = {name: factor * getattr(self, name) for name in ("counting", "integrals", "streaming")}
        return replace(self, **work)


def estimate(populations: Sequence[Population], logarithms: int = 1, most_seconds: float = math.inf) -> Cost:
    """For a criterion with so many logarithms a class. It gives up early if clearly past `most_seconds`."""
    prepared = Prepared.of(populations, {})
    longest = prepared.courses[0]
    counter, layout = Counter(longest.layout, in_order=True), longest.layout
    # One node a round finds only some of the classes, but spares a hopeless design the fuller probe.
    if layout.outcomes**layout.groups > 2000:
        cost = _probe(populations, longest, counter, True, most_seconds)
        if (cost.integrals + cost.streaming) * _LONE_SHORTFALL > most_seconds:
            reason = f"each design would take over {most_seconds / 3600:,g} core-hours"
            raise TooLarge.because(reason, "design_core_hours")
    cost = _probe(populations, longest, counter, False, most_seconds)
    cost = replace(cost, streaming=cost.classes * (_CLASS + _LOGARITHM * logarithms))
    # Classes multiply by about the same factor in each round.
    lengths = np.array([len(course.layout.rounds) for course in prepared.courses]) / len(layout.rounds)
    all_courses = float((max(cost.classes, 1) ** (lengths - 1)).sum())
    return replace(
        cost.scaled(all_courses),
        classes=cost.classes * all_courses,
        setup=cost.setup * lengths.sum(),
        bytes_a_design=2 * prepared.bytes,
    )


def _probe(
    populations: Sequence[Population], course: Course, counter: Counter, lone: bool, most_seconds: float
) -> Cost:
    rng, frontier = np.random.default_rng(0), counter.start
    paths, keys = 1.0, 0.0
    while not counter.is_last(frontier):
        sample = _sample(counter, frontier, lone, rng)
        reached, done = counter.advance(sample)
        # A few paths may by chance have few nodes; then the nodes are the safer measure of their share.
        thin = 1 if lone else max(1, len(frontier.ways) / len(frontier) * done / sample.starts[done])
        keys += 5 * paths * thin / done * len(reached.ways)
        frontier, paths = reached, paths * thin * len(reached) / done
        if paths * _CLASS > most_seconds:
            raise TooLarge.because(
                f"each design has over {paths:.0e} classes of datasets", "design_core_hours"
            )
    chunk = counter.finish(_sample(counter, frontier, lone, rng))
    sizes = chunk.sizes()
    bases = np.zeros((len(sizes), len(chunk.last)), int)
    multiplicity, _ = ClassLister(chunk).finish(0, len(sizes), bases, sizes.sum())
    classes = paths * int(np.count_nonzero(multiplicity)) / len(sizes)

    work = 0.0
    for model, family in zip(course.models, course.layout.family, strict=True):
        own = Classes.of(chunk, family)[0]
        for region in model.split:
            if max(len(set(rows)) for rows in region.form) > _RICH_ROWS:
                size = classes / _RICH_SHARING
            else:
                size = min(math.prod(map(len, own.merged(region.form)[0].lists)), DIRECT_COST * classes)
            work += size * region.points.count
    points = sum(
        sum(t.size for t in own.tables) * int(model.sizes.sum())
        for own, model in zip(populations, course.models, strict=False)
    )
    states = sum(len(lead) for seats in course.layout.leads for lead in seats)
    integrals, is_rich = work * _MULTIPLY_ADD, course.layout.sizes.max() > _RICH_ROWS
    return Cost(
        classes=classes,
        paths=paths,
        counting=keys * _KEY + paths * sizes.mean() * _TERM + (classes * _RICH_CLASS if is_rich else 0),
        setup=_DESIGN + points * _ROW_POINT + states * _MEMORY + min(integrals / 8, 0.04),
        integrals=integrals,
        streaming=classes * (_CLASS + _LOGARITHM),
    )


def _sample(counter: Counter, frontier: Frontier, lone: bool, rng: np.random.Generator) -> Frontier:
    """Random paths, as many as take a moment to play a round from; or one node of one."""
    order = rng.permutation(len(frontier))
    if lone:
        return replace(frontier.take(order[:1]), starts=np.arange(2)).take(np.arange(1))
    _, groups, _, outcomes, words = counter.rounds[len(frontier.classes)].steps.shape
    nodes = np.diff(frontier.starts)[order].cumsum()
    most = min(_NODES, _WORDS / (max(words, 1) ** 2 * float(outcomes) ** groups))
    return frontier.take(order[: 1 + np.searchsorted(nodes, most)])
