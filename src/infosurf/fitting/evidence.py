"""The likelihood of recorded matches at every parameter point, with the gaps summed out exactly.

Whatever the gaps leave certain is scored as simulated sessions are. The rest goes into a `Network`. Where
players differ, a gap ties their parameters together, so the session is scored for each way to fill it in.
"""

import math
from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from infosurf.data.dictionary import MAX_POSSIBLE
from infosurf.data.records import Moves
from infosurf.data.sessions import Played
from infosurf.errors import InputError
from infosurf.fitting.gaps import Gaps, unscored_chances
from infosurf.fitting.network import Network
from infosurf.information.likelihood import session_logs
from infosurf.study.axes import Floats, Ints
from infosurf.study.numbering import places_of
from infosurf.study.outcomes import complete, every_outcome
from infosurf.study.parameters import STUDY
from infosurf.study.population import Population
from infosurf.study.posterior import log_of
from infosurf.study.sessions import Round, Sessions

MAX_FILLINGS = 5_000
_AT_ONCE = 250


class Matches(NamedTuple):
    """Those of a session that bear on its likelihood. The last axis of each array runs over them.

    `place` is each one's in the session. A match with gaps stands in `choices` as one of its outcomes, and
    its `log_nature` is 0. Then either `scored` leaves out the choices that `network` holds, or `fillings`
    has that place's outcomes, of shape (moves, outcomes), with nature's factor in each.
    """

    place: Ints
    supergame: Ints
    round: Ints
    people: Ints
    choices: Ints
    scored: np.ndarray
    log_nature: Floats
    network: Network
    fillings: dict[int, tuple[Ints, Floats]]

    @property
    def is_whole(self) -> bool:
        return self.network.is_empty and not self.fillings

    def among(self, places: Collection[int]) -> "Matches":
        """Some of them, which must hold whole histories."""
        kept = np.isin(self.place, list(places), kind="table")
        arrays: dict[str, Any] = {
            k: own[..., kept] for k, own in self._asdict().items() if isinstance(own, np.ndarray)
        }
        fillings = {place: own for place, own in self.fillings.items() if place in places}
        return self._replace(**arrays, network=self.network.among(places), fillings=fillings)

    def filled(self) -> Iterator["Matches"]:
        """Itself, in each way that its `fillings` allow."""
        at = np.searchsorted(self.place, list(self.fillings))
        for ways in product(
            *(zip(own.T, log_of(chances), strict=True) for own, chances in self.fillings.values())
        ):
            choices, log_nature = self.choices.copy(), self.log_nature.copy()
            for column, (outcome, log_chance) in zip(at, ways, strict=True):
                choices[:, column], log_nature[column] = outcome, log_chance
            yield self._replace(choices=choices, log_nature=log_nature, fillings={})


class Evidence:
    """One model at one design. Likelihoods are over the prior's grid, and nature's draws count."""

    def __init__(self, population: Population, seed: int = 0) -> None:
        if population.mesh.dimensions(STUDY):
            raise InputError(
                f"model {population.name}: `fit` needs listed values for the parameters that a whole study "
                "shares, and known shares. List them, as { from = 0, to = 1, points = 101 }."
            )
        self.population, self.rules, self._seed = population, population.rules, seed
        self._choices: dict[Moves, Ints] = {}

    def matches(self, played: Sequence[Played]) -> Matches:
        """One session, ready to be scored."""
        turns, places = self.rules.turns, self._informative(played)
        played = [played[at] for at in places]
        self._number([moves for match in played for moves in match.possible])
        choices = np.array([self._choices[match.possible[0]] for match in played], np.int64)
        counts = np.array([[not reason for reason in match.unscored] for match in played], bool)
        scored = counts.reshape(-1, turns.seats).T[turns.seat]
        log_nature = log_of(self.rules.chances(choices.reshape(-1, turns.moves))).sum(axis=1)
        touched: set[Hashable] = {own for match in played if len(match.possible) > 1 for own in match.holders}
        gaps, fillings = Gaps(self.population.tables[0], touched), {}
        for at, (place, match) in enumerate(zip(places, played, strict=True) if touched else ()):
            possible = np.array([self._choices[moves] for moves in match.possible]).T
            if len(match.possible) > 1:
                log_nature[at] = 0
            if self.population.is_plain and touched.intersection(match.holders):
                scored[gaps.add(place, match, possible), at] = False
            elif len(match.possible) > 1:
                fillings[place] = possible, unscored_chances(self.rules, match, possible)
        if math.prod(len(chances) for _, chances in fillings.values()) > MAX_FILLINGS:
            raise InputError(
                f"its blanks can be filled in over {MAX_FILLINGS:,} ways, too many for model "
                f"{self.population.name}, whose players differ. Fill some in, or fit fewer rounds."
            )
        return Matches(
            np.array(places, np.int64),
            np.unique([match.supergame for match in played], return_inverse=True)[1],
            np.array([match.round for match in played], np.int64),
            np.array([match.players for match in played], np.int64).reshape(-1, turns.seats).T,
            choices.reshape(-1, turns.moves).T,
            scored,
            log_nature,
            gaps.network,
            fillings,
        )

    def log_likelihoods(self, sessions: Sequence[Matches]) -> Iterator[Floats]:
        """Of each session."""
        if any(own.fillings for own in sessions):
            for own in sessions:
                filled, total = own.filled(), np.full(self.population.prior.weights.shape, -np.inf)
                while some := list(islice(filled, _AT_ONCE)):
                    total = np.logaddexp.reduce([total, *self.log_likelihoods(some)])
                yield total
        elif sessions:
            networks = (
                None if all(own.is_whole for own in sessions) else lambda at: sessions[at].network.log_total()
            )
            for part, logs in session_logs(self.population, self._together(sessions), self._seed, networks):
                yield from (
                    each + own.log_nature.sum() for each, own in zip(logs, sessions[part], strict=True)
                )

    def _together(self, sessions: Sequence[Matches]) -> Sessions:
        session = np.repeat(np.arange(len(sessions)), [len(own.place) for own in sessions])
        supergame, round_, people, choices, scored = (
            np.concatenate([getattr(own, name) for own in sessions], axis=-1)
            for name in ("supergame", "round", "people", "choices", "scored")
        )
        count = int(people.max(initial=0)) + 1
        players = supergame * count + people
        rounds = [
            Round(self.rules, session[now], players[:, now], choices[:, now], scored[:, now])
            for now in places_of(round_)
        ]
        return Sessions(len(sessions), count, count * (int(supergame.max(initial=0)) + 1), rounds)

    def _number(self, outcomes: Sequence[Moves]) -> None:
        if new := [moves for moves in dict.fromkeys(outcomes) if moves not in self._choices]:
            found = complete(self.rules, new, MAX_POSSIBLE)
            if found.refused or len(found.record) > len(new):
                raise InputError(
                    "the game's moves change with the size of a session, and these do not fit its own."
                )
            self._choices.update(zip(new, found.choices.T, strict=True))

    def _informative(self, played: Sequence[Played]) -> list[int]:
        """All places but those of wholly blank matches that nothing recorded follows, which sum to 1."""
        most = max(len(match.possible) for match in played)
        every = every_outcome(self.rules, most) if most > 1 else None
        blank = (0,) if every is None else (0, every.shape[1])
        places, needed = [], set[Hashable]()
        for at, match in reversed(list(enumerate(played))):
            if len(match.possible) not in blank or needed.intersection(match.holders):
                if not match.possible:
                    raise InputError(
                        f"a match of round {match.round + 1} is wholly blank, and has too many outcomes to "
                        "sum out. Fill it in, or fit only the rounds before it."
                    )
                places.append(at)
                needed.update(match.holders)
        return places[::-1]
