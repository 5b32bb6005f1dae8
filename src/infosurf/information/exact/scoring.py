"""Step 5: a criterion's sums over one slab of classes."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from infosurf.information.exact.layout import Layout
from infosurf.information.exact.likelihoods import Slab, places
from infosurf.information.exact.prepared import Course
from infosurf.information.kernels.expansion import take_log
from infosurf.information.kernels.sharing import logs_by_entry, sum_entries
from infosurf.information.kernels.stream import Formula, Place, stream_for
from infosurf.information.kernels.vectors import LANES, lanes_for
from infosurf.study.axes import Floats
from infosurf.study.criteria import Divergence

_SMALLEST = 1e-290
"""The stream's logarithm loses digits of anything less."""
_WORTH_SHARING = 8


class Scorer:
    """Scores slabs for designs of one layout, which must be taken in `order`.

    Rivals often ignore a change of design. Where enough designs have the same rivals in one term,
    they come first, and that term's logarithms are taken once for them all.
    """

    def __init__(self, designs: Sequence[Course], terms: Sequence[Divergence]) -> None:
        layout, self.terms = designs[0].layout, terms
        self.places = places(layout)
        self.shared_term, sharing = max(
            ((t, self._sharing(designs, term)) for t, term in enumerate(terms)),
            key=lambda found: len(found[1]),
        )
        self.order = [*sharing, *(at for at in range(len(designs)) if at not in sharing)]
        self.sharing, self._by_entry = len(sharing), np.empty((0, 2))
        every = range(len(terms))
        self._whole = _Formulas(layout, terms, every, self.shared_term if sharing else None)
        self.slots = self._whole.slots
        others = [t for t in every if t != self.shared_term]
        self._others = _Formulas(layout, terms, others, self.shared_term)
        self._doubtful = [
            [t for t, term in enumerate(terms) if _may_vanish(designs[at], term)] for at in self.order
        ]

    def score(self, slab: Slab) -> Floats:
        """Nats, of shape (its designs, terms)."""
        bits, shares = np.zeros((len(self.terms), lanes_for(len(self.order)))), slab.designs[0] < self.sharing
        if self.sharing:
            bits[self.shared_term] = self._entry_by_entry(slab)
        if (recipe := self._others if shares else self._whole).chosen:
            bits[recipe.chosen] += recipe.run(slab)
        nats = bits.T[: len(slab.designs)] * math.log(2)
        for lane, at in enumerate(slab.designs):
            for t in self._doubtful[at]:
                *models, nature = (slab.values(place, at) for place in self.places)
                nats[lane, t] = self.terms[t].total(np.stack(models), slab.multiplicity * nature)
        return nats

    def _sharing(self, designs: Sequence[Course], term: Divergence) -> list[int]:
        """The most designs, in whole vectors, that can share this term's logarithms and gain by it."""
        rivals = np.flatnonzero(term.against)
        spans_families = len({self.places[k][0] for k in rivals}) > 1
        if (
            len(designs) < _WORTH_SHARING
            or term.is_lopsided
            or not spans_families
            or self.places[term.model][0] != self.places[-1][0]
        ):
            return []
        alike = defaultdict(list)
        for at, design in enumerate(designs):
            alike[*(design.models[k].points.digest for k in rivals)].append(at)
        most = max(alike.values(), key=len)
        return most[: len(most) // LANES * LANES] if len(most) >= _WORTH_SHARING else []

    def _entry_by_entry(self, slab: Slab) -> Floats:
        """The shared term's part from its own logarithm; and for the designs that share, the rivals' too."""
        term = self.terms[self.shared_term]
        family, slot = self.places[term.model]
        if slab.designs[0] == 0:
            parts = np.zeros((len(slab.tables), max(own.shape[1] for own in slab.tables)))
            for (own, at), share in zip(self.places, term.against, strict=False):
                parts[own, : slab.tables[own].shape[1]] += share * slab.tables[own][at, :, 0]
            self._by_entry = logs_by_entry(parts, slab.entries, slab.multiplicity, family)
        elif slab.designs[0] == self.sharing:
            self._by_entry[:, 1] = 0
        return sum_entries(slab.tables[family], self._by_entry, self.places[-1][1], slot, self._whole.mass[1])


class _Formulas:
    """The `chosen` terms of a criterion as a formula for the stream.

    A logarithm whose models all lie in one family is taken once for each entry of that family's
    table, which has far fewer entries than there are classes. The `shared` term's own logarithm is left to
    the scorer, which puts its nature × l at the place `mass`.
    """

    def __init__(
        self,
        layout: Layout,
        terms: Sequence[Divergence],
        chosen: Sequence[int],
        shared: int | None,
    ) -> None:
        self.chosen = list(chosen)
        self.stored: list[tuple[Place, Floats, Floats]] = []
        self._places, self._slots = places(layout), np.bincount(layout.family).tolist()
        self._logs: list[tuple[str, tuple[Place, ...]]] = []
        self._shares: list[float] = []
        self._numbers: dict[tuple[float, ...], int] = {}
        family = self._places[-1][0]
        self.mass = family, self._slots[family]
        self._slots[family] += shared is not None
        summed = tuple(
            ((self.mass,), None, self._logarithm(terms[t].against)) if t == shared else self._term(terms[t])
            for t in chosen
        )
        self.shares, self.slots = np.array(self._shares, float), tuple(self._slots)
        self.formula = Formula(len(self.slots), tuple(self._logs), summed)

    def _term(self, term: Divergence) -> tuple[tuple[Place, ...], int | None, int]:
        place = self._places[term.model]
        if not term.is_lopsided:
            alone = tuple(float(k == term.model) for k in range(len(term.against)))
            return (self._places[-1], place), self._logarithm(alone), self._logarithm(term.against)
        together = sum(term.rivals.values())
        self._logs.append(("relative", (place, *(self._places[k] for k in term.rivals))))
        self._shares += [*(share / together for share in term.rivals.values()), together]
        return (self._places[-1], place), None, len(self._logs) - 1

    def _logarithm(self, mixture: tuple[float, ...]) -> int:
        """The number of a mixture's logarithm, which is added to the formula if it is new."""
        if mixture not in self._numbers:
            self._numbers[mixture] = len(self._logs)
            parts = {self._places[k]: share for k, share in enumerate(mixture) if share}
            family, *others = {family for family, _ in parts}
            if others:
                self._logs.append(("mixed", tuple(parts)))
                self._shares += parts.values()
            else:
                place = family, self._slots[family]
                self._slots[family] += 1
                self._logs.append(("stored", (place,)))
                sources = np.array([slot for _, slot in parts])
                self.stored.append((place, sources, np.array([*parts.values()])))
        return self._numbers[mixture]

    def run(self, slab: Slab) -> Floats:
        for (family, slot), sources, shares in self.stored:
            take_log(slab.tables[family], sources, shares, slot)
        return stream_for(self.formula, slab.tables[0].shape[2])(
            slab.tables, slab.entries, slab.multiplicity, self.shares
        )


def _may_vanish(design: Course, term: Divergence) -> bool:
    """Whether the rivals might give a dataset no probability, judged by each point's least row."""
    choices = sum(plan.players.size for plan in design.layout.rounds)
    floors = [own.points.weights @ own.points.rows.min(axis=0) ** choices for own in design.models[:-1]]
    return bool(np.dot(floors, term.against) < _SMALLEST)
