"""One model's likelihood of recorded sessions, at any values of the parameters that the study shares.

Nature's draws count, and gaps are summed out exactly. Values are arrays that broadcast to the shape
(sessions or 1, *the prior's grid, points), and results have an axis for the variants of `integration`
after the first.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

import numpy as np

from infosurf.data.session import SCORED, Session
from infosurf.errors import located
from infosurf.inference.lots import Lot
from infosurf.inference.pieces import Piece, informative, units_of
from infosurf.inference.settings import Settings
from infosurf.information.integration import REPLICATES
from infosurf.information.levels import Levels
from infosurf.information.scorers import lines_of
from infosurf.study.axes import Floats, Ints
from infosurf.study.caller import Values
from infosurf.study.parameters import PLAYER, SESSION, STUDY
from infosurf.study.posterior import LOG_ZERO

_NUMBERS_AT_ONCE = 4_000_000
_SAMPLE_WORK, _SAMPLE_PEOPLE, _SAMPLE_SEATS = 10_000, 40, 2_000
"""The least that a sample has of each."""


class Likelihood:
    """For model number m of the settings' job. `listed` has the axes of the prior's grid, as values.

    `pieces` belong to the `unit_of` each, and units to the `session_of` each. `lots` come with their pieces.
    """

    def __init__(self, settings: Settings, m: int, sessions: Sequence[Session]) -> None:
        self.settings, self.m, self.job, self.sessions = settings, m, settings.job, []
        self.model, self.prior, self.seed = self.job.models[m], self.job.priors[m], self.job.information.seed
        self.population = settings.of(sessions[0].designs[0]).population(m)
        self.mesh, units = self.population.mesh, list[tuple[int, list[Piece]]]()
        for at, session in enumerate(sessions):
            with located(f"session {session.name}"):
                self.sessions.append(informative(settings, session))
                units += [(at, unit) for unit in units_of(settings, m, self.sessions[-1])]
        self.pieces = [piece for _, unit in units for piece in unit]
        self.session_of = np.array([at for at, _ in units])
        self.unit_of = np.repeat(np.arange(len(units)), [len(unit) for _, unit in units])
        self._log_factors = np.array([piece.log_factor for piece in self.pieces])
        self.log_nature = settings.log_nature(self.sessions)
        alike: dict[Hashable, list[int]] = defaultdict(list)
        for at, piece in enumerate(self.pieces):
            perceived = self.job.game.perception and settings.of(piece.matches.designs[0])
            alike[perceived, len(np.unique(piece.matches.players)).bit_length()].append(at)
        self.lots = [
            (np.array(own), Lot(settings, m, [self.pieces[at] for at in own])) for own in alike.values()
        ]
        self.listed = {name: own[None, ..., None] for name, own in self.prior.grid.mesh().items()}
        self.is_exact = not (self.mesh.dimensions(SESSION) or self.mesh.dimensions(PLAYER))

    @cached_property
    def work(self) -> float:
        """Roughly the nanoseconds that one point takes."""
        choices = _seats([piece.matches for piece in self.pieces])
        each = (3 * choices if own.learns or not self.is_exact else 500 for own in self.population.tables)
        return self._inner * sum(20 * self._owners + own for own in each)

    @cached_property
    def sample(self) -> tuple["Likelihood", float]:
        """That of some players, for a first search where points are dear; and all its data over theirs."""
        people = sum(len(session.people) for session in self.sessions)
        share = max(
            _SAMPLE_WORK / self.work, _SAMPLE_PEOPLE / people, _SAMPLE_SEATS / max(_seats(self.sessions), 1)
        )
        if share > 1 / 3:
            return self, 1
        rng, count = np.random.default_rng(0), math.ceil(math.sqrt(share) * len(self.sessions))
        sessions = [self.sessions[at] for at in np.sort(rng.permutation(len(self.sessions))[:count])]
        kept = share * len(self.sessions) / count
        sessions = [own.only((rng.random(len(own.people)) < kept)[own.players]) for own in sessions]
        return Likelihood(self.settings, self.m, sessions), _seats(self.sessions) / max(_seats(sessions), 1)

    def of_sessions(self, values: Values | None = None, sessions: Ints | None = None) -> Floats:
        """Of all sessions, or of some in rising order. By default the values are the prior's grid."""
        sessions = np.arange(len(self.sessions)) if sessions is None else sessions
        units = np.flatnonzero(np.isin(self.session_of, sessions))
        logs = np.full((len(units), *self._shape(values)), LOG_ZERO)
        for pieces, own in self.of_pieces(values, sessions):
            at = np.searchsorted(units, self.unit_of[pieces])
            if len(self.pieces) == len(self.session_of):
                logs[at] = own
            else:
                np.logaddexp.at(logs, at, np.broadcast_to(own, (len(own), *logs.shape[1:])))
        if len(units) > len(sessions):
            logs = np.add.reduceat(logs, np.searchsorted(self.session_of[units], sessions))
        logs += self.log_nature[sessions].reshape(-1, *[1] * (logs.ndim - 1))
        return logs

    def of_pieces(self, values: Values | None, sessions: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Those of some sessions, a few at a time."""
        step = max(1, _NUMBERS_AT_ONCE // math.prod(self._shape(values)))
        for pieces, lot in self.lots:
            session = self.session_of[self.unit_of[pieces]]
            levels = Levels(lot.population, lot.sessions(values is None), self.seed)
            wanted = np.flatnonzero(np.isin(session, sessions))
            for some in (wanted[start : start + step] for start in range(0, len(wanted), step)):
                own = lines_of(values or {}, np.searchsorted(sessions, session[some]))
                logs = levels.of_sessions(some, self.in_mesh(own))
                logs = logs.reshape(logs.shape[: 2 + self.mesh.levels[STUDY].cloud_axis])
                yield pieces[some], logs + self._log_factors[pieces[some]].reshape(-1, *[1] * (logs.ndim - 1))

    def batches(self, values: Values | None = None) -> Iterator[Ints]:
        """The sessions, as many at a time as fit in memory."""
        step = max(1, _NUMBERS_AT_ONCE // math.prod(self._shape(values)))
        for start in range(0, len(self.sessions), step):
            yield np.arange(start, min(start + step, len(self.sessions)))

    def total(self, values: Values | None = None) -> Floats:
        """Of all sessions together, without the first axis. The points share any inner integrals' points."""
        return np.sum([self.of_sessions(values, some).sum(axis=0) for some in self.batches(values)], axis=0)

    def in_steps(self, values: Values) -> Iterator[dict[str, Floats]]:
        """Many points, as few at a time as let the players share the rows of each."""
        shape = self._shape(values)
        owners = 1 if self.is_exact else min(self._owners, 200)
        step = max(8, _NUMBERS_AT_ONCE // 4 // (self._inner * owners * math.prod(shape[1:-1])))
        for start in range(0, shape[-1], step):
            yield {
                name: own[..., start : start + step] if own.shape[-1] > 1 else own
                for name, own in values.items()
            }

    def flat(self, points: Values) -> dict[str, Floats]:
        """As values, from a flat array for each parameter."""
        return {name: own.reshape(1, *[1] * len(self.listed), -1) for name, own in points.items()}

    def in_mesh(self, values: Values) -> dict[str, Floats]:
        return {name: self.mesh.along(own, range(own.ndim)) for name, own in values.items()}

    @property
    def _inner(self) -> int:
        """About how many points of sessions and players stand behind each of the study's."""
        mesh, start = self.mesh, self.mesh.levels[STUDY].cloud_axis
        clouds = [3 * (self.population.points or 1) for level in (SESSION, PLAYER) if mesh.dimensions(level)]
        return math.prod(
            [*clouds, *(size for level in mesh.levels[SESSION:] for size in level.weights.shape[start:])]
        )

    @property
    def _owners(self) -> int:
        return sum(len(own) * (lot.size if self.population.players_differ else 1) for own, lot in self.lots)

    def _shape(self, values: Values | None) -> tuple[int, ...]:
        """Of one session's result."""
        arrays = {**self.listed, **(values or {})}.values()
        shape = np.broadcast_shapes((1,) * (2 + len(self.listed)), *(own.shape for own in arrays))
        return (1 if self.is_exact else 1 + REPLICATES, *shape[1:])


def _seats(sessions: Sequence[Session]) -> int:
    """How many count."""
    return sum(int((own.unscored == SCORED).sum()) for own in sessions)
