"""Recorded matches, and the job's way of reading cells into them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from infosurf.errors import InputError, located
from infosurf.files.tabular import Row, as_label, fold
from infosurf.job.job import Job
from infosurf.job.settings.base import match_keys
from infosurf.study.axes import parse_number
from infosurf.study.game import NO_CHOICE

_TRUTH = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Record:
    """One match as a file has it. `possible` lists the outcomes that agree with what was recorded.

    `planned` is the number of rounds that the session was to have, if the file or `[data]` says.
    """

    place: str
    session: str
    design: tuple[float, ...]
    planned: float | None
    round: int
    players: tuple[str, str]
    possible: tuple[int, ...]
    bots: tuple[bool, bool]
    timeouts: tuple[bool, bool]
    is_demo: bool = False


@dataclass
class Remarks:
    """What the reader assumed, in sentences; and how many of (what, why) it left out."""

    notes: list[str] = field(default_factory=list)
    left_out: Counter[tuple[str, str]] = field(default_factory=Counter)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)


class Dictionary:
    """The columns of the product's own form for a job's game, and what its `[data]` table says of them."""

    def __init__(self, job: Job) -> None:
        self.job, game = job, job.game
        self.roles = [role.name for role in game.roles]
        self.axes = list(game.design)
        self.actions, self.bots, self.timeouts = (
            [f"{r}_{kind}" for r in self.roles] for kind in ("action", "bot", "timeout")
        )
        self.usual = ["session", *self.axes, "round", *self.roles, "world", *self.actions]
        self.keys = [*self.usual, *self.bots, *self.timeouts, "rounds"]
        if twice := [key for key in self.keys if self.keys.count(key) > 1]:
            raise InputError(f"game {game.name}: data would have two columns {twice[0]!r}. Rename the axis.")
        if "treatment" not in self.keys:
            self.keys.append("treatment")
        self.moves = ["world", *self.actions] if len(game.worlds) > 1 else self.actions
        names = dict(
            zip(["world", *self.actions], [list(game.worlds), *(r.actions for r in game.roles)], strict=True)
        )
        self._names: dict[str, Sequence[str]] = names
        self._codes = {key: {as_label(name): at for at, name in enumerate(own)} for key, own in names.items()}
        with located(f"{job.source}: [data]"):
            self.fields = {
                key: fold(name) for key, name in match_keys(job.data.fields, self.keys, "field").items()
            }
            with located("design"):
                self.given = self.design_values(job.data.design)
            with located("treatments"):
                self.treatments = {
                    as_label(name): self.design_values(design) for name, design in job.data.treatments.items()
                }
            for key, codes in match_keys(job.data.values, names, "field").items():
                for code, meaning in codes.items():
                    (name,) = match_keys({meaning: None}, names[key], f"value of {key}")
                    self._codes[key][_code(as_label(str(code)))] = list(names[key]).index(name)
        self._possible = cache(self._outcomes)
        self.check_design = cache(self._check_design)
        self.choices = cache(self._choices)

    def column(self, key: str) -> str:
        return self.fields.get(key) or fold(key)

    def design_values(self, given: Mapping[str, object]) -> dict[str, float]:
        known = match_keys(given, [*self.axes, "rounds"], "design axis")
        return {name: parse_number(value) for name, value in known.items()}

    def move(self, row: Row, key: str, column: str, timed_out: bool = False) -> int | None:
        """The place of a recorded world or action in the game's list; None if the cell is blank.

        After a time-out the cell may hold a default that is no action at all, which counts as blank.
        """
        codes, label = self._codes[key], row.label(column)
        code = codes.get(label, codes.get(_code(label)))
        if code is None and not (timed_out or row.is_blank(column)):
            raise row.fail(
                f"{column} is {row.quote(column)}, which is not one of {', '.join(self._names[key])}. "
                f"Correct it, or say what it means under [data.values] {key}."
            )
        return code

    def has_move(self, row: Row, key: str, column: str) -> bool:
        """Whether a cell holds anything. An action may be called "none", which elsewhere means a blank."""
        return row.label(column) in self._codes[key] or not row.is_blank(column)

    def possible(self, row: Row, world: int | None, first: int | None, second: int | None) -> tuple[int, ...]:
        if found := self._possible(world, first, second):
            return found
        raise row.fail(f"{self.roles[1]} has an action, though it has no move here. Leave the cell empty.")

    def _choices(self, possible: tuple[int, ...]) -> tuple[str, ...]:
        """Each role's action by name, or empty where these outcomes leave it open or give it no move."""
        taken = [set(actions) for actions in self.job.game.outcomes.action[:, possible].tolist()]
        return tuple(
            self._names[key][min(own)] if len(own) == 1 and NO_CHOICE not in own else ""
            for key, own in zip(self.actions, taken, strict=True)
        )

    def _outcomes(self, *recorded: int | None) -> tuple[int, ...]:
        outcomes = self.job.game.outcomes
        each = enumerate(zip(outcomes.world, *outcomes.action, strict=True))
        return tuple(
            o for o, own in each if all(r in (None, value) for r, value in zip(recorded, own, strict=True))
        )

    def _check_design(self, name: str, value: float) -> None:
        with located(name):
            self.job.game.quantities[name].check(np.array([value]))


def _code(label: str) -> str:
    """Spreadsheets turn 1 and 0 into TRUE and FALSE, and back."""
    return _TRUTH.get(label, label)
