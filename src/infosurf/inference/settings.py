"""The designs at which some sessions were played, each set up once for all the models."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from infosurf.data.dictionary import MAX_POSSIBLE
from infosurf.data.records import NO_PLAYER, Moves
from infosurf.data.session import GIVEN, SCORED, Session
from infosurf.errors import InputError
from infosurf.files.tabular import cases
from infosurf.information.integration import cloud_size
from infosurf.job.job import Job
from infosurf.study.axes import Design, Floats, Ints
from infosurf.study.numbering import Numbering, places_by
from infosurf.study.outcomes import complete
from infosurf.study.parameters import PLAYER, SESSION
from infosurf.study.population import Population
from infosurf.study.posterior import log_of
from infosurf.study.protocol import SIZES
from infosurf.study.rules import NO_CHOICE


class Setting:
    """One design. `population(m)` is model number m there."""

    def __init__(self, job: Job, design: Design) -> None:
        self._job, self.treatment = job, job.treatment(design)
        self.rules, self.population = self.treatment.rules, cache(self._population)
        self._choices: dict[Moves, Ints] = {}

    def choices(self, outcomes: Sequence[Moves]) -> Ints:
        """Shape (moves, outcomes)."""
        if new := [moves for moves in dict.fromkeys(outcomes) if moves not in self._choices]:
            found = complete(self.rules, new, MAX_POSSIBLE)
            if found.refused or len(found.record) > len(new):
                raise InputError(
                    "the game's moves change with the size of a session, and these do not fit its own."
                )
            self._choices.update(zip(new, found.choices.T, strict=True))
        return np.array([self._choices[moves] for moves in outcomes]).T

    def _population(self, m: int) -> Population:
        """A fit takes few points of the study's, so the clouds inside need not shrink for that one."""
        population = self._job.population(self.treatment, m)
        inner = [own for level in (SESSION, PLAYER) if (own := population.mesh.dimensions(level))]
        population.points = population.points or cloud_size(max(inner, default=1), len(inner))
        return population


class Matches(NamedTuple):
    """Those at one `setting`. `session` and `place` say where each is from; the rest is as in a `Session`."""

    setting: Setting
    session: Ints
    place: Ints
    round: Ints
    ways: Ints
    choices: Ints
    players: Ints
    holders: Ints
    unscored: Ints

    @property
    def scored_choices(self) -> np.ndarray:
        """Shape (moves, matches): whether a player chose there, and that counts."""
        turns = self.setting.rules.turns
        return (self.unscored == SCORED)[turns.seat] & turns.is_choice[:, None] & (self.choices != NO_CHOICE)


class Settings:
    """Designs that differ only in sizes which nothing sees are one."""

    def __init__(self, job: Job) -> None:
        self.job, self._numbers, self._all = job, Numbering[tuple[float, ...]](), list[Setting]()
        own = [*job.game.design, *([job.game.perception.of] if job.game.perception else [])]
        self._seen = [*own, *(name for name in SIZES if job.uses(name))]

    def of(self, design: Design) -> Setting:
        return self._all[self._number(design)]

    def matches(self, sessions: Sequence[Session], ways: Sequence[Ints] = ()) -> Iterator[Matches]:
        """A match with gaps stands as the outcome that `ways` gives, or else as its first."""
        sizes = np.array([*map(len, sessions)])
        if not sizes.any():
            return
        session, seats = np.repeat(np.arange(len(sessions)), sizes), max(len(own.players) for own in sessions)
        place = np.arange(len(session)) - (sizes.cumsum() - sizes)[session]
        design = np.concatenate([np.array([*map(self._number, own.designs)])[own.design] for own in sessions])
        way = np.concatenate(ways) if ways else np.zeros_like(place)
        flat = {
            name: np.concatenate([getattr(own, name) for own in sessions])
            for name in ("round", "ways", "possible")
        }
        by_seat = [
            np.hstack([_padded(getattr(own, name), seats, empty) for own in sessions])
            for name, empty in (("players", NO_PLAYER), ("holders", 0), ("unscored", GIVEN))
        ]
        for number, own in places_by(design).items():
            setting, found = self._all[number], cases(flat["possible"][own], way[own])
            outcomes = [
                sessions[0].outcomes[flat["possible"][at]][way[at]] for at in own[found.values].tolist()
            ]
            yield Matches(
                setting,
                session[own],
                place[own],
                flat["round"][own],
                flat["ways"][own],
                setting.choices(outcomes)[:, found.codes],
                *(array[: setting.rules.turns.seats, own] for array in by_seat),
            )

    def log_nature(self, sessions: Sequence[Session]) -> Floats:
        """For each session, nature's factor in its own matches that have no gap."""
        logs = np.zeros(len(sessions))
        for own in self.matches(sessions):
            counts = (own.ways == 1) & (own.unscored != GIVEN).any(axis=0)
            chances = own.setting.rules.chances(own.choices[:, counts])
            logs += np.bincount(own.session[counts], log_of(chances).sum(axis=0), len(sessions))
        return logs

    def _number(self, design: Design) -> int:
        groups = design[self.job.protocol.count]
        sizes = {"groups": groups, "pairs": groups, **design}
        number = self._numbers.number(tuple(sizes.get(name, 1) for name in self._seen))
        if number == len(self._all):
            self._all.append(Setting(self.job, design))
        return number


def _padded(by_seat: Ints, seats: int, empty: int) -> Ints:
    lacking = seats - len(by_seat)
    return np.pad(by_seat, [(0, lacking), (0, 0)], constant_values=empty) if lacking else by_seat
