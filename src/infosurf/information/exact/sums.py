"""What the exact method gives for a batch of designs: its criterion's sums, or the likelihoods."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from infosurf.information.exact.likelihoods import Prepared, places, slabs
from infosurf.information.exact.scoring import Scorer
from infosurf.information.pieces import WHOLE, Piece
from infosurf.study.axes import Floats
from infosurf.study.criteria import Divergence


@dataclass(frozen=True, eq=False)
class Likelihoods:
    """One design's classes: how many datasets each holds, and nature's and each model's factor in it."""

    multiplicity: Floats
    nature: Floats
    models: Floats


class Totals(NamedTuple):
    """Each term's sum, of shape (designs, terms), and how many datasets and classes each design had."""

    sums: Floats
    datasets: Floats
    classes: Floats


def _by_layout(designs: Sequence[Prepared]) -> Iterator[list[int]]:
    signatures = [design.layout.signature for design in designs]
    for signature in dict.fromkeys(signatures):
        yield [at for at, own in enumerate(signatures) if own == signature]


def likelihoods(designs: Sequence[Prepared], piece: Piece = WHOLE) -> list[Likelihoods]:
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


def totals(designs: Sequence[Prepared], terms: Sequence[Divergence], piece: Piece = WHOLE) -> Totals:
    """The criterion's sums on a piece of the classes."""
    sums, (covered, classes) = np.zeros((len(designs), len(terms))), np.zeros((2, len(designs)))
    for alike in _by_layout(designs):
        batch = [designs[at] for at in alike]
        scorer = Scorer(batch, terms)
        parts, counts = [np.zeros((len(batch), len(terms)))], []
        for slab in slabs([batch[at] for at in scorer.order], piece, scorer.slots):
            parts.append(scorer.score(slab))
            counts.append(slab.multiplicity.sum())
            classes[alike] += len(slab.multiplicity)
        sums[np.array(alike)[scorer.order]] = np.stack(parts, axis=-1).sum(axis=-1)
        covered[alike] = math.fsum(counts)
    return Totals(sums, covered, classes)
