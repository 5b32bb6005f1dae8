"""Recorded matches, and the job's way of reading cells into them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from infosurf.errors import located
from infosurf.files.tabular import Row, as_label, fold
from infosurf.job.job import Job
from infosurf.job.settings.base import match_keys
from infosurf.study.axes import parse_number

_TRUTH = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Record:
    """One match as a file has it. `possible` lists the outcomes that agree with what was recorded."""

    place: str
    session: str
    design: tuple[float, ...]
    round: int
    players: tuple[str, str]
    possible: tuple[int, ...]
    bots: tuple[bool, bool]
    timeouts: tuple[bool, bool]


class Dictionary:
    """The columns of the product's own form for a job's game, and what its `[data]` table says of them."""

    def __init__(self, job: Job) -> None:
        self.job, game = job, job.game
        self.roles = [role.name for role in game.roles]
        self.axes = list(game.design)
        self.actions, self.bots, self.timeouts = (
            [f"{r}_{kind}" for r in self.roles] for kind in ("action", "bot", "timeout")
        )
        self.keys = [
            "session",
            *self.axes,
            "round",
            *self.roles,
            "world",
            *self.actions,
            *self.bots,
            *self.timeouts,
        ]
        self.moves = ["world"] * (len(game.worlds) > 1) + self.actions
        names = dict(
            zip(["world", *self.actions], [list(game.worlds), *(r.actions for r in game.roles)], strict=True)
        )
        self._names: dict[str, Sequence[str]] = names
        self._codes = {key: {as_label(name): at for at, name in enumerate(own)} for key, own in names.items()}
        with located(f"{job.source}: [data]"):
            self.fields = {
                key: fold(name) for key, name in match_keys(job.data.fields, self.keys, "field").items()
            }
            self._given = self.design_values(job.data.design)
            for key, codes in match_keys(job.data.values, names, "field").items():
                for code, meaning in codes.items():
                    (name,) = match_keys({meaning: None}, names[key], f"value of {key}")
                    self._codes[key][_code(as_label(str(code)))] = list(names[key]).index(name)
        self._possible = cache(self._outcomes)
        self._checked = cache(self._check)

    def column(self, key: str) -> str:
        return self.fields.get(key) or fold(key)

    def design_values(self, given: Mapping[str, object]) -> dict[str, float]:
        return {
            name: parse_number(value) for name, value in match_keys(given, self.axes, "design axis").items()
        }

    def design(self, row: Row, recorded: Mapping[str, float]) -> tuple[float, ...]:
        """The design of a row's match: as recorded, else from `[data] design`, else the job's only value."""
        single = {
            name: float(values[0]) for name, values in self.job.designs.axes.items() if len(values) == 1
        }
        for name, value in recorded.items():
            if not math.isclose(self._given.get(name, value), value, rel_tol=1e-9):
                raise row.fail(
                    f"{name} is {value:g}, but [data] design says {self._given[name]:g}. Make them agree."
                )
        known = single | self._given | dict(recorded)
        if missing := [name for name in self.axes if name not in known]:
            raise row.fail(
                f"the design's {missing[0]} is not recorded. "
                f"Add `design = {{ {missing[0]} = ... }}` to [data]."
            )
        design = tuple(known[name] for name in self.axes)
        with located(row.place):
            self._checked(design)
        return design

    def move(self, row: Row, key: str, column: str) -> int | None:
        """The place of a recorded world or action in the game's list; None if the cell is blank."""
        codes, label = self._codes[key], row.label(column)
        code = codes.get(label, codes.get(_code(label)))
        if code is None and not row.is_blank(column):
            raise row.fail(
                f"{column} is {row.quote(column)}, which is not one of {', '.join(self._names[key])}. "
                f"Correct it, or say what it means under [data.values] {key}."
            )
        return code

    def possible(self, row: Row, world: int | None, first: int | None, second: int | None) -> tuple[int, ...]:
        if found := self._possible(world, first, second):
            return found
        raise row.fail(f"{self.roles[1]} has an action, though it has no move here. Leave the cell empty.")

    def _outcomes(self, *recorded: int | None) -> tuple[int, ...]:
        outcomes = self.job.game.outcomes
        each = enumerate(zip(outcomes.world, *outcomes.action, strict=True))
        return tuple(
            o for o, own in each if all(r in (None, value) for r, value in zip(recorded, own, strict=True))
        )

    def _check(self, design: tuple[float, ...]) -> None:
        for name, value in zip(self.axes, design, strict=True):
            with located(name):
                self.job.game.quantities[name].check(np.array([value]))


def _code(label: str) -> str:
    """Spreadsheets turn 1 and 0 into TRUE and FALSE, and back."""
    return _TRUTH.get(label, label)
