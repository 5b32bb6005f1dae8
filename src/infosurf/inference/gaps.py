"""What unrecorded moves leave open in a session, as factors of a `Network`.

A match with a gap is a variable, named by its place. So is each memory that a gap leaves open, named
(holder, place of the match in which it is held).
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from infosurf.data.session import SCORED, Session
from infosurf.inference.network import Network
from infosurf.inference.settings import Setting, Settings
from infosurf.study.axes import Floats, Ints
from infosurf.study.memories import advance
from infosurf.study.table import Table


class Open(NamedTuple):
    """A match that has a gap, or shares a player with one.

    `possible` has shape (moves, outcomes), and `chances` is nature's factor in each. The next two have an
    entry for each seat, and `views` has shape (seats, outcomes).
    """

    setting: Setting
    place: int
    round: int
    possible: Ints
    chances: Floats
    holders: list[int]
    is_scored: list[bool]

    @property
    def views(self) -> Ints:
        kept, key = self.setting.rules.kept, (Open, self.possible.tobytes())
        if key not in kept:
            kept[key] = self.setting.rules.learnt(self.possible)
        return kept[key]


def open_matches(settings: Settings, session: Session, places: Ints) -> Iterator[Open]:
    """A choice that is neither recorded nor scored takes each action equally often."""
    for at in places.tolist():
        setting = settings.of(session.designs[session.design[at]])
        outcomes = session.outcomes[session.possible[at]]
        rules, possible = setting.rules, setting.choices(outcomes)
        is_scored = (session.unscored[: rules.turns.seats, at] == SCORED).tolist()
        chances = rules.chances(possible).prod(axis=0)
        for move in (move for move in rules.turns.choices if not is_scored[rules.turns.seat[move]]):
            if len({moves[move] for moves in outcomes} - {None}) > 1:
                chances = chances / rules.action_counts[rules.question_of(possible[move])]
        holders = session.holders[: rules.turns.seats, at].tolist()
        yield Open(setting, at, int(session.round[at]), possible, chances, holders, is_scored)


class _Last(NamedTuple):
    """A holder's latest match: its place, the possible memories before it, and the view of each outcome."""

    place: int
    memories: list[Hashable]
    views: Ints
    is_after_gap: bool


class Gaps:
    """For some matches at one design, in order. It scores the choices of the (seat, place) in `taken`.

    Those are the same whatever the table's points.
    """

    def __init__(self, table: Table, matches: Sequence[Open]) -> None:
        self.table, self._matches, self.taken = table, matches, list[tuple[int, int]]()
        self.network = Network(table.model.name)
        self._last: dict[int, _Last] = {}
        turns = table.rules.turns
        self._moves = [np.flatnonzero(turns.is_choice & (turns.seat == seat)) for seat in range(turns.seats)]
        followed = {holder for match in matches if len(match.chances) > 1 for holder in match.holders}
        for match in matches:
            if len(match.chances) > 1:
                self.network.add({match.place: len(match.chances)}, match.chances)
            for seat in (seat for seat, holder in enumerate(match.holders) if holder in followed):
                self._add(match, seat)

    def log_total(self, table: Table) -> Floats:
        """At the points of any table of the model. Only a learner's memories must be found anew for those."""
        gaps = Gaps(table, self._matches) if table.learns and table is not self.table else self
        return gaps.network.log_total(table)

    def _add(self, match: Open, seat: int) -> None:
        holder, place, outcomes = match.holders[seat], match.place, len(match.chances)
        memories, last = self._memories(holder, place), self._last.get(holder)
        # A learner's memories may coincide at some points and not at others.
        is_after_gap = last is not None and (last.is_after_gap or len({*last.views.tolist()}) > 1)
        if self.table.model.has_memory:
            self._last[holder] = _Last(place, memories, match.views[seat], is_after_gap)
        own = [tuple(choices) for choices in match.possible[self._moves[seat]].T.tolist()]
        is_open = len(memories) > 1 or len(set(own)) > 1 or (self.table.learns and is_after_gap)
        if match.is_scored[seat] and own[0] and is_open:
            self.network.make_room(cases=len(memories) * outcomes, points=self.table.size)
            cases = [(match.round, memory, choices) for memory in memories for choices in own]
            self.network.add({(holder, place): len(memories), place: outcomes}, cases)
            self.taken.append((seat, place))

    def _memories(self, holder: int, place: int) -> list[Hashable]:
        """What it may remember now. If that is open, it is tied to its last match."""
        if (last := self._last.get(holder)) is None:
            return [self.table.start]
        if len(last.memories) == len(last.views) == 1:
            return [self.table.after(last.memories[0], last.views[0])]
        memories, reached = advance(self.table, last.memories, last.views)
        if len(memories) > 1:
            self.network.make_room(reached.size * len(memories), len(memories))
            sizes = {
                (holder, last.place): len(last.memories),
                last.place: len(last.views),
                (holder, place): len(memories),
            }
            self.network.add(sizes, (reached[..., None] == np.arange(len(memories))).astype(float))
        return memories
