"""What the exact method gives for a batch of designs: its criterion's sums, or the likelihoods."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from infosurf.information.exact.automaton import Layout
from infosurf.information.exact.likelihoods import Prepared, Slab, places, slabs
from infosurf.information.kernels.expansion import take_log
from infosurf.information.kernels.stream import Formula, Place, stream_for
from infosurf.study.axes import Floats
from infosurf.study.criteria import Divergence

_SMALLEST = 1e-300
"""The stream's logarithm cannot tell less than this from 0."""


@dataclass(frozen=True, eq=False)
class Likelihoods:
    """One design's classes: how many datasets each holds, and nature's and each model's factor in it."""

    multiplicity: Floats
    nature: Floats
    models: Floats


def _by_layout(designs: Sequence[Prepared]) -> Iterator[list[int]]:
    signatures = [design.layout.signature for design in designs]
    for signature in dict.fromkeys(signatures):
        yield [at for at, own in enumerate(signatures) if own == signature]


def likelihoods(designs: Sequence[Prepared], piece: tuple[int, int] = (0, 1)) -> list[Likelihoods]:
    """Each design's likelihoods on a piece of its classes."""
    found = {}
    for alike in _by_layout(designs):
        layout = designs[alike[0]].layout
        located = places(layout)
        parts = [[np.empty((len(located) + 1, 0))] for _ in alike]
        for slab in slabs([designs[at] for at in alike], piece, np.bincount(layout.family).tolist()):
            for lane, own in enumerate(parts):
                columns = np.stack([slab.multiplicity, *(slab.values(place, lane) for place in located)])
                own.append(columns[:, : np.count_nonzero(slab.multiplicity)])
        for at, whole in zip(alike, map(np.hstack, parts), strict=True):
            found[at] = Likelihoods(whole[0], whole[-1], whole[1:-1])
    return [found[at] for at in range(len(designs))]


def totals(
    designs: Sequence[Prepared], terms: Sequence[Divergence], piece: tuple[int, int] = (0, 1)
) -> tuple[Floats, Floats]:
    """Each term's sum on a piece of the classes, shape (designs, terms), and the datasets it covered."""
    sums, covered = np.zeros((len(designs), len(terms))), np.zeros(len(designs))
    for alike in _by_layout(designs):
        batch = [designs[at] for at in alike]
        recipe = _Recipe(batch[0].layout, terms)
        stream = stream_for(recipe.formula)
        doubtful = [
            (lane, t) for lane, own in enumerate(batch) for t, x in enumerate(terms) if _may_vanish(own, x)
        ]
        parts, counts = [np.zeros((len(batch), len(terms)))], []
        for slab in slabs(batch, piece, recipe.formula.slots):
            for (family, slot), sources, shares in recipe.stored:
                take_log(slab.tables[family], sources, shares, slot)
            bits = stream(slab.tables, slab.entries, slab.multiplicity, recipe.shares)
            parts.append(bits.transpose(0, 2, 1).reshape(-1, len(terms))[: len(batch)] * math.log(2))
            for lane, t in doubtful:
                parts[-1][lane, t] = _careful_total(slab, recipe.places, lane, terms[t])
            counts.append(slab.multiplicity.sum())
        sums[alike], covered[alike] = np.stack(parts, axis=-1).sum(axis=-1), math.fsum(counts)
    return sums, covered


class _Recipe:
    """A criterion as a formula for the stream.

    A logarithm whose models all lie in one family is taken once for each entry of that family's
    table, which has far fewer entries than there are classes.
    """

    def __init__(self, layout: Layout, terms: Sequence[Divergence]) -> None:
        self.places = places(layout)
        self.stored: list[tuple[Place, Floats, Floats]] = []
        slots = np.bincount(layout.family).tolist()
        alone = [tuple(float(k == term.model) for k in range(len(term.against))) for term in terms]
        mixtures = list(dict.fromkeys([*alone, *(term.against for term in terms)]))
        logs: list[tuple[str, tuple[Place, ...]]] = []
        shares: list[float] = []
        for mixture in mixtures:
            parts = {self.places[k]: share for k, share in enumerate(mixture) if share}
            family, *others = {family for family, _ in parts}
            if others:
                logs.append(("mixed", tuple(parts)))
                shares += parts.values()
            else:
                place = family, slots[family]
                slots[family] += 1
                logs.append(("stored", (place,)))
                self.stored.append(
                    (place, np.array([slot for _, slot in parts]), np.array([*parts.values()]))
                )
        self.shares = np.array(shares, float)
        summed = [
            (self.places[term.model], mixtures.index(own), mixtures.index(term.against))
            for term, own in zip(terms, alone, strict=True)
        ]
        self.formula = Formula(tuple(slots), self.places[-1], tuple(logs), tuple(summed))


def _may_vanish(design: Prepared, term: Divergence) -> bool:
    """Whether the rivals might give a dataset no probability, judged by each point's least row."""
    choices = 2 * design.layout.partners.size
    floors = [own.points.weights @ own.points.rows.min(axis=0) ** choices for own in design.models[:-1]]
    return bool(np.dot(floors, term.against) < _SMALLEST)


def _careful_total(slab: Slab, located: Sequence[Place], lane: int, term: Divergence) -> float:
    *models, nature = (slab.values(place, lane) for place in located)
    return term.total(np.stack(models), slab.multiplicity * nature)
