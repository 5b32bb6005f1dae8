"""A job's way of reading cells into a game's moves."""

import contextlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache

import numpy as np

from infosurf.data.names import Names
from infosurf.data.records import Lexicon, Moves, Point
from infosurf.errors import InputError, located, match_keys, match_name
from infosurf.files.tabular import Row, as_label, fold
from infosurf.job.job import Job
from infosurf.study.outcomes import TooManyOutcomes, complete, spread
from infosurf.study.rules import NO_CHOICE, Rules

MAX_POSSIBLE = 20_000
_TRUTH = {"true": "1", "false": "0"}


class Dictionary(Names):
    """The product's columns for a job's game, and what its `[data]` table says of them.

    `by` is the column that divides the fit, if one does. `is_by_player` says that it holds players' names.
    """

    def __init__(self, job: Job, by: str | None = None) -> None:
        super().__init__(job)
        self.job, self.lexicon, self.by, self.is_by_player = job, Lexicon(), fold(by or ""), False
        with located(f"{job.source}: [data]"):
            fields = match_keys(job.data.fields, dict.fromkeys(self.match_keys + self.player_keys), "field")
            self.fields = {key: fold(name) for key, name in fields.items()}
            with located("design"):
                self.given = self.design_values(job.data.design)
            with located("treatments"):
                self.treatments = {
                    as_label(name): self.design_values(design) for name, design in job.data.treatments.items()
                }
            self._meanings = match_keys(job.data.values, self.steps_of, "field")
        self.rules, self.check_design = cache(self._rules), cache(self._check_design)
        self.choices = cache(self._choices)
        self._actions, self._codes = cache(self._actions_in), cache(self._codes_in)
        self._possible: dict[tuple[Point, Moves], tuple[Moves, ...]] = {}
        self.usual_design = tuple(job.design_at(len(job.designs) - 1)[name] for name in self.axes)

    def column(self, key: str) -> str:
        return self.fields.get(key) or fold(key)

    def count_among(self, keys: Sequence[str], columns: Sequence[str]) -> int:
        """How many of these keys a header has, under the user's names or the product's."""
        return sum(self.column(key) in columns or fold(key) in columns for key in keys)

    def design_values(self, given: Mapping[str, object]) -> dict[str, float]:
        known = match_keys(given, [*self.axes, "rounds"], "design axis")
        return {name: self.job.quantities[name].number(value) for name, value in known.items()}

    def move(self, row: Row, key: str, column: str, design: Point, timed_out: bool = False) -> Hashable:
        """The action or draw in a cell; None if it is blank.

        After a time-out the cell may hold a default that is no action at all, which counts as blank.
        """
        codes, label = self._codes(key, design), row.label(column)
        action = codes.get(label, codes.get(_TRUTH.get(label, label)))
        if action is not None or row.is_blank(column):
            return action
        with contextlib.suppress(InputError):
            number = row.number(column)
            # In a large game, actions that depend on earlier moves are not all known beforehand.
            unlisted = None if timed_out or spread(self.rules(design)).is_whole else number
            action = codes.get(_label(number), unlisted)
        if action is None and not timed_out:
            raise _unknown(row, key, column, self._actions(key, design))
        return action

    def has_move(self, row: Row, column: str, key: str) -> bool:
        """Whether a cell holds anything. An action may be called "none", which elsewhere means a blank."""
        return row.label(column) in self._codes(key, self.usual_design) or not row.is_blank(column)

    def possible(
        self, design: Point, recorded: Sequence[Moves], rows_at: Callable[[int], Sequence[Row]]
    ) -> list[tuple[Moves, ...]]:
        """The outcomes that agree with each match's `recorded` moves. `rows_at` gives those of its seats."""
        new = {moves: at for at, moves in enumerate(recorded) if (design, moves) not in self._possible}
        while new:
            listed = list(new)
            try:
                found = complete(self.rules(design), listed, MAX_POSSIBLE)
            except TooManyOutcomes as error:
                moves = listed[error.record]
                if any(move is not None for move in moves):
                    raise rows_at(new[moves])[0].fail(
                        f"the blanks of its match can be filled in over {MAX_POSSIBLE:,} ways, which is too "
                        "many to sum out. Fill some in, or fit only the rounds before it."
                    ) from None
                self._possible[design, moves] = ()
                del new[moves]
                continue
            if found.refused:
                moves, (move, question) = listed[min(found.refused)], found.refused[min(found.refused)]
                raise self._refusal(self.rules(design), rows_at(new[moves]), move, moves[move], question)
            outcomes = list(map(tuple, self.rules(design).actions(found.choices).T.tolist()))
            ends = np.searchsorted(found.record, np.arange(len(listed) + 1)).tolist()
            for moves, start, stop in zip(listed, ends, ends[1:], strict=False):
                self._possible[design, moves] = tuple(outcomes[start:stop])
            break
        return [self._possible[design, moves] for moves in recorded]

    def _choices(self, design: Point, possible: tuple[Moves, ...]) -> tuple[str, ...]:
        """Each of the players' moves as text; empty where these outcomes leave it open or do not have it."""
        taken = ({outcome[move] for outcome in possible} for move in self.rules(design).turns.choices)
        return tuple(str(*own) if len(own) == 1 and None not in own else "" for own in taken)

    def _rules(self, design: Point) -> Rules:
        return self.job.treatment(self.job.design_at(0) | dict(zip(self.axes, design, strict=True))).rules

    def _actions_in(self, key: str, design: Point) -> list[Hashable]:
        rules = self.rules(design)
        asked = np.unique(
            rules.question_of(spread(rules).choices[np.isin(rules.turns.step, self.steps_of[key])])
        )
        listed = (rules.questions.things[question].actions for question in asked[asked != NO_CHOICE])
        return list(dict.fromkeys(action for actions in listed for action in actions))

    def _codes_in(self, key: str, design: Point) -> dict[str, Hashable]:
        """What each text in a column means."""
        actions = self._actions(key, design)
        codes = {_label(action): action for action in actions}
        alike = (own for other, own in self._meanings.items() if self.steps_of[other] == self.steps_of[key])
        for code, meaning in self._meanings.get(key, next(alike, {})).items():
            if _label(meaning) not in codes and design == self.usual_design:
                with located(f"{self.job.source}: [data]"):
                    match_name(meaning, map(str, actions), f"value of {key}")
            label = as_label(str(code))  # Spreadsheets turn 1 and 0 into TRUE and FALSE, and back.
            codes[_TRUTH.get(label, label)] = next((a for a in actions if _label(a) == _label(meaning)), None)
        return codes

    def _refusal(
        self, rules: Rules, rows: Sequence[Row], move: int, action: Hashable, question: int
    ) -> InputError:
        step, seat = self.job.game.steps[rules.turns.step[move]], rules.turns.seat[move]
        if question == NO_CHOICE:
            return rows[seat].fail(
                f"{step.name} has an action, though it has no move here. Leave the cell empty."
            )
        allowed = _listed(rules.questions.things[question].actions)
        return rows[seat].fail(
            f"{step.name} is {_label(action)}, which here is not one of {allowed}. Correct it."
        )

    def _check_design(self, name: str, value: float) -> None:
        with located(name):
            self.job.quantities[name].check(np.array([value]))


def _label(action: object) -> str:
    return f"{action:.9g}" if isinstance(action, float) else as_label(str(action).strip())


def _listed(actions: Sequence[Hashable]) -> str:
    return ", ".join(map(str, actions if len(actions) < 13 else [*actions[:3], "...", actions[-1]]))


def _unknown(row: Row, key: str, column: str, actions: Sequence[Hashable]) -> InputError:
    return row.fail(
        f"{column} is {row.quote(column)}, which is not one of {_listed(actions)}. "
        f"Correct it, or say what it means under [data.values] {key}."
    )
