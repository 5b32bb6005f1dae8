"""A game at one design, played for many matches at once.

A *question* is what a step puts to a player or to nature, and a *choice* is a question with one of its
actions. Both are numbered as they come up, and choice 0 stands where there is no move. So matches are an
array of choices, of shape (moves, matches). A game's functions see plain values, and are called once for
each distinct combination of their arguments.
"""

from array import array
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from infosurf.errors import InputError, ModelError, located
from infosurf.study.axes import Floats, Ints
from infosurf.study.game import Game
from infosurf.study.numbering import Numbering, combinations, factorize
from infosurf.study.script import NO_QUESTION, Query, Question
from infosurf.study.turns import Argument, Askers, Turn, turns_at

NO_CHOICE = 0
_VALUES_AT_ONCE = 4_000_000
_REMEMBERED = 200_000

View = tuple[str, Hashable]
"""A role, and what its player learnt of a match."""


class Rules:
    """`design` holds all that the game's functions may name beside moves. `place` begins their errors."""

    def __init__(self, game: Game, design: Mapping[str, float], place: str) -> None:
        self.game, self.design, self.place = game, design, place
        with located(place):
            self.turns = turns_at(game, design)
        self._begin()

    def tidy(self) -> None:
        """Start the numbering afresh if it has grown large. Earlier arrays of choices then mean nothing."""
        if len(self._action_of) + len(self.views.things) > _REMEMBERED:
            self._begin()

    def _begin(self) -> None:
        self.questions, self.views = Numbering[Question](), Numbering[View]()
        self.kept: dict[Any, Any] = {}
        """For results that hold numbers of choices, and so must be forgotten with them."""
        self._values = Numbering[tuple[type, Hashable]]()  # With its type, so that True is not 1.
        self._answers: dict[Hashable, dict[tuple[int, ...], Any]] = {}
        self._first, self._question_of, self._action_of = array("q"), array("q"), array("q")
        self._chance_of = array("d")
        self._number(NO_QUESTION)

    def ask(self, turn: Turn, choices: Ints) -> Ints:
        """The question that each asker of a turn gets, shape (askers, matches). Later moves are not read."""
        return self._evaluate(self.game.script.questions[turn.step], turn.askers, choices, self._number)

    def play(self, matches: int, pick: Callable[[Turn, Ints], Ints]) -> Ints:
        """Matches in which `pick` answers each turn's questions with places among their actions."""
        choices = np.empty((self.turns.moves, matches), np.int64)
        for turn in self.turns.all:
            questions = self.ask(turn, choices)
            choices[turn.moves] = self.first_choices[questions] + pick(turn, questions)
        return choices

    def payoffs(self, choices: Ints) -> Floats:
        """Shape (seats, matches)."""
        payoff = self.game.script.payoff
        return np.vstack([self._evaluate(payoff, askers, choices, float) for askers in self.turns.roles])

    def learnt(self, choices: Ints) -> Ints:
        """Shape (seats, matches): each player's view of the match, as a place in `views`."""

        def of_role(askers: Askers) -> Ints:
            def number(match: Hashable) -> int:
                return self.views.number((str(askers.role), match))

            return self._evaluate(self.game.script.feedback, askers, choices, number)

        return np.vstack([of_role(askers) for askers in self.turns.roles])

    @property
    def first_choices(self) -> Ints:
        """For each question, the choice of its first action. The others follow."""
        return np.array(self._first)

    @property
    def action_counts(self) -> Ints:
        """For each question."""
        return np.diff(self.first_choices, append=self.choice_count)

    @property
    def choice_count(self) -> int:
        return len(self._question_of)

    def question_of(self, choices: Ints) -> Ints:
        return np.array(self._question_of)[choices]

    def places(self, choices: Ints) -> Ints:
        """Each choice's place among its question's actions. Unlike its number, that never changes."""
        return (np.arange(self.choice_count) - self.first_choices[self._question_of]).take(choices)

    def choice(self, number: int) -> tuple[Question, int]:
        """A choice's question, and the place of its action."""
        question = self._question_of[number]
        return self.questions.things[question], number - self._first[question]

    def actions(self, choices: Ints) -> np.ndarray:
        """The actions themselves, as an array of objects. No move is None."""
        values = np.fromiter((value for _, value in self._values.things), object, len(self._values.things))
        return values[np.array(self._action_of)[choices]]

    def chances(self, choices: Ints) -> Floats:
        """Nature's factor in each move, which is 1 in a player's."""
        return np.array(self._chance_of)[choices]

    @cached_property
    def has_tuples(self) -> bool:
        """Whether any function takes several players' moves, so that its answers may seldom recur."""
        script, turns = self.game.script, self.turns
        asked = [(script.questions[turn.step], turn.askers) for turn in turns.all]
        asked += [(query, askers) for query in (script.payoff, script.feedback) for askers in turns.roles]
        return any(own.kind == "tuple" and len(own.moves) > 1 for pair in asked for own in self._needs(*pair))

    def _number(self, question: Question) -> int:
        number = self.questions.number(question)
        if number == len(self._first):
            self._first.append(self.choice_count)
            self._question_of.extend([number] * len(question.actions))
            self._action_of.extend(map(self._value, question.actions))
            self._chance_of.extend(question.chances or [1.0] * len(question.actions))
        return number

    def _value(self, value: Hashable) -> int:
        return self._values.number((type(value), value))

    def _needs(self, query: Query, askers: Askers) -> list[Argument]:
        try:
            return self.turns.arguments(query.names, askers)
        except InputError as error:
            raise InputError(f"{self.place}: {error}") from None

    def _evaluate(self, query: Query, askers: Askers, choices: Ints, keep: Callable[[Any], Any]) -> Any:
        """keep(answer) for each asker in each match: shape (askers, matches)."""
        arguments, shape = self._needs(query, askers), (len(askers.seats), choices.shape[1])
        columns = sum(1 if own.kind == "total" else len(own.moves) for own in arguments)
        if shape[1] > (step := max(1, _VALUES_AT_ONCE // (shape[0] * max(columns, 1)))):
            parts = np.hsplit(choices, range(step, shape[1], step))
            return np.hstack([self._evaluate(query, askers, part, keep) for part in parts])
        cases, case_of = self._cases(arguments, choices, shape)
        answers = self._answers.setdefault((query.answer, askers.role), {})
        if len(answers) > _REMEMBERED:
            answers.clear()
        known = {**self.design, "role": askers.role}
        with located(self.place):
            for case in (case for case in cases if case not in answers):
                self._spell_out(arguments, case, known)
                answers[case] = keep(query.answer(known))
        return np.array([answers[case] for case in cases]).take(case_of)

    def _cases(
        self, arguments: Sequence[Argument], choices: Ints, shape: tuple[int, int]
    ) -> tuple[list[tuple[int, ...]], Ints]:
        """The distinct combinations of the arguments' values, and each asker's in each match."""
        action_of, columns = np.array(self._action_of), list[Ints]()
        for argument in arguments:
            values = action_of.take(choices[argument.moves])
            if argument.kind == "total":
                columns.append(np.broadcast_to(self._totals(argument.name, values), shape))
            else:
                columns += list(values)
        if not columns:
            return [()], np.zeros(shape, np.int64)
        return combinations(columns, [len(self._values.things)] * len(columns))

    def _totals(self, name: str, values: Ints) -> Ints:
        """Sums along the first axis, to which no move adds 0. Rounding makes them the same in any order."""
        found, places = factorize(values, len(self._values.things))
        numbers = np.array([self._values.things[value][1] or 0 for value in found.tolist()])
        if numbers.dtype.kind not in "bif" or numbers.ndim != 1:
            raise ModelError(
                f"{self.place}: {name} adds up actions that are not numbers. Use a tuple of them."
            )
        sums = numbers[places].sum(axis=0)
        if sums.dtype.kind == "f":
            totals, total_of = np.unique(sums.round(12), return_inverse=True)
        else:
            totals, total_of = factorize(sums - sums.min())
            totals += sums.min()
        return np.array([*map(self._value, totals.tolist())])[total_of]

    def _spell_out(self, arguments: Sequence[Argument], case: tuple[int, ...], known: dict[str, Any]) -> None:
        values, at = [self._values.things[value][1] for value in case], 0
        for name, kind, moves in arguments:
            known[name] = tuple(values[at : at + len(moves)]) if kind == "tuple" else values[at]
            at += len(moves) if kind == "tuple" else 1
