"""What the exact method gives for a batch of designs: its criterion's sums, or the likelihoods."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from infosurf.information.exact.integrals import ModelPoints
from infosurf.information.exact.likelihoods import places, slabs
from infosurf.information.exact.prepared import Course, Prepared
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


def likelihoods(designs: Sequence[Prepared], piece: Piece = WHOLE) -> list[Likelihoods]:
    """Each design's likelihoods on a piece of its classes. Nature's factor includes the course's chance."""
    parts = [[np.empty((len(design.courses[0].models) + 1, 0))] for design in designs]
    for owners, batch in _by_layout(designs):
        layout = batch[0].layout
        for slab in slabs(batch, piece, np.bincount(layout.family).tolist(), in_order=True):
            count = np.count_nonzero(slab.multiplicity)
            for at in slab.designs:
                columns = np.stack([slab.multiplicity, *(slab.values(place, at) for place in places(layout))])
                columns[-1] *= batch[at].chance
                parts[owners[at]].append(columns[:, :count])
    return [Likelihoods(whole[0], whole[-1], whole[1:-1]) for whole in map(np.hstack, parts)]


def totals(designs: Sequence[Prepared], terms: Sequence[Divergence], piece: Piece = WHOLE) -> Totals:
    """The criterion's sums on a piece of the classes."""
    sums, (covered, classes) = np.zeros((len(designs), len(terms))), np.zeros((2, len(designs)))
    for owners, batch in _by_layout(designs):
        batch = _sharing_models(batch)
        scorer = Scorer(batch, terms)
        ordered = [batch[at] for at in scorer.order]
        parts, counts = [np.zeros((len(batch), len(terms)))], []
        for slab in slabs(ordered, piece, scorer.slots, in_order=False):
            if slab.designs[0] == 0:
                parts.append(np.zeros_like(parts[0]))
                counts.append(slab.multiplicity.sum())
                classes[owners] += len(slab.multiplicity)
            parts[-1][slab.designs] = scorer.score(slab)
        chances = np.array([[course.chance] for course in ordered])
        sums[np.array(owners)[scorer.order]] += chances * np.stack(parts, axis=-1).sum(axis=-1)
        covered[owners] += math.fsum(counts)
    return Totals(sums, covered, classes)


def _sharing_models(batch: list[Course]) -> list[Course]:
    """With one object for a model at all the designs at which it is the same. Its work is then done once."""
    seen: dict[tuple[int, bytes], ModelPoints] = {}

    def shared(m: int, model: ModelPoints) -> ModelPoints:
        return seen.setdefault((m, model.points.digest), model) if len(batch) > 1 else model

    return [replace(own, models=[shared(*each) for each in enumerate(own.models)]) for own in batch]


def _by_layout(designs: Sequence[Prepared]) -> Iterator[tuple[list[int], list[Course]]]:
    """Batches of courses with one layout, each of another design, and those designs' places.

    A design's batches come in the order of its courses.
    """
    for number in range(max(len(design.courses) for design in designs)):
        alike: dict[int, dict[int, Course]] = defaultdict(dict)
        for at, design in enumerate(designs):
            for course in design.courses[number : number + 1]:
                alike[course.layout.signature][at] = course
        yield from ((list(own), list(own.values())) for own in alike.values())
