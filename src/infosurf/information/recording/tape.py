"""What can happen to a player of one model, recorded as events: a choice, or learning a match."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from infosurf.information.kernels.machine import CHANCE, FIRST_FREE, Program, address_of
from infosurf.information.kernels.replay import Events, by_owner
from infosurf.information.recording.programs import chances_of, checked, program_of
from infosurf.information.recording.symbols import Stack, Symbol, Unrecordable
from infosurf.study.axes import Ints
from infosurf.study.caller import Caller
from infosurf.study.numbering import Numbering, PairTable
from infosurf.study.rules import NO_CHOICE
from infosurf.study.script import Question
from infosurf.study.sessions import Sessions
from infosurf.study.skeleton import array_count, join, split

MAX_PROGRAMS = 1_000
_NOTHING = 0


class Tape:
    """An event is a program with its constants. Registers hold the `parameters`, then the memory's arrays."""

    def __init__(self, caller: Caller, parameters: Sequence[str], most_programs: int = MAX_PROGRAMS) -> None:
        self._caller, self._rules, self._most = caller, caller.treatment.rules, most_programs
        self._values = {name: Symbol("load", at) for at, name in enumerate(parameters, FIRST_FREE)}
        self._first_array = FIRST_FREE + len(parameters)
        self._skeletons, self._programs = Numbering([split(caller.model.start, 0)[0]]), Numbering[Program]()
        self._constants: list[float] = []
        self._events = [(0, 0, 0, 0)]
        """Each one's program, first constant, whether it is a choice, and the skeleton that it leads to."""
        self._answer = cache(self._chances)

    def events_of(self, sessions: Sessions, owners_each: int) -> Events:
        """Those of each session, or of each of its people, player by player. It may raise `Unrecordable`."""
        held = np.zeros(len(sessions) * sessions.players, np.int64)
        players, events = [held[:0]], [held[:0]]
        choosing, learning = PairTable(partial(self._choice, 0)), PairTable(self._learning)
        for round_, played in enumerate(sessions.rounds):
            present = sessions.present(played)
            own, skeletons = held[present], len(self._skeletons.things)
            if self._caller.sees_round:
                choosing = PairTable(partial(self._choice, round_))
            for turn in (turn for turn in self._rules.turns.all if not turn.is_nature):
                seats, spans = turn.askers.seats, (skeletons, self._rules.choice_count)
                players.append(present[seats].ravel())
                events.append(choosing(own[seats], played.counted(turn.moves), spans).ravel())
            if round_ + 1 < len(sessions.rounds) and len(played.session):
                learnt = learning(own, played.views, (skeletons, len(self._rules.views.things)))
                held[present] = np.array([event[3] for event in self._events]).take(learnt)
                players.append(present.ravel())
                events.append(learnt.ravel())
        runs = sessions.players // owners_each  # An owner's players get consecutive numbers.
        place = np.arange(len(held)).reshape(-1, owners_each, runs).swapaxes(1, 2).ravel()
        starts, listed = by_owner(place.take(np.concatenate(players)), np.concatenate(events), len(held))
        return self._compiled(starts[::runs].copy(), listed)

    def events_of_choices(
        self, choices: Sequence[tuple[int, Hashable, Question, int]], starts: Ints, listed: Ints
    ) -> Events:
        """For a model that does not learn. Owners list places in `choices`: each a case and an action."""
        answer = cache(lambda *case: checked(chances_of(self._caller, *case, self._values)))  # type: ignore[call-arg]
        events = [self._chosen(answer(*case)[action], 0) for *case, action in choices]
        return self._compiled(starts, np.array(events, np.int64)[listed])

    def _compiled(self, starts: Ints, listed: Ints) -> Events:
        program, first_constant, is_choice, _ = np.array(self._events).T.copy()
        addresses = np.array([*map(address_of, self._programs.things)] or [0])[program]
        registers = self._first_array + max(map(array_count, self._skeletons.things))
        constants = np.array([*self._constants, 0.0])
        return Events(starts, listed, addresses, first_constant, is_choice, constants, registers)

    def _choice(self, round_: int, skeleton: int, choice: int) -> int:
        if choice == NO_CHOICE:
            return _NOTHING
        question, action = self._rules.choice(choice)
        return self._chosen(self._answer(round_, skeleton, question)[action], skeleton)

    def _chosen(self, chance: Any, skeleton: int) -> int:
        return self._event({CHANCE: Symbol("multiply", Symbol("load", CHANCE), chance)}, True, skeleton)

    def _chances(self, round_: int, skeleton: int, question: Question) -> list[Any]:
        return checked(chances_of(self._caller, round_, self._memory(skeleton), question, self._values))

    def _learning(self, skeleton: int, view: int) -> int:
        arguments = self._caller.remember_arguments(self._memory(skeleton), view, self._values)
        following, arrays = split(self._caller.model.remember(arguments), 0)
        return self._event(
            dict(enumerate(arrays, self._first_array)), False, self._skeletons.number(following)
        )

    def _memory(self, number: int) -> Any:
        skeleton = self._skeletons.things[number]
        return join(
            skeleton, [Symbol("load", self._first_array + at) for at in range(array_count(skeleton))], Stack
        )

    def _event(self, results: Mapping[int, Any], is_choice: bool, skeleton: int) -> int:
        program, constants = program_of(results)
        self._events.append((self._programs.number(program), len(self._constants), is_choice, skeleton))
        self._constants += constants
        if len(self._programs.things) > self._most:
            raise Unrecordable(f"its arithmetic takes over {self._most:,} different forms")
        return len(self._events) - 1
