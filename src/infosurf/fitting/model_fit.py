"""All that some sessions say of one model. Each part is worked out when it is first wanted."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from infosurf.data.session import SCORED, Session
from infosurf.files.tabular import natural_order
from infosurf.inference.check import Check, check
from infosurf.inference.estimates import Estimates
from infosurf.inference.likelihood import Likelihood
from infosurf.inference.people import People, draw_people
from infosurf.inference.posterior import of_each_session, pooled
from infosurf.inference.settings import Settings
from infosurf.study.mixture import types_of

PLAYER_COLUMNS = ["player", "role", "first_row", "parameter", "mean", "sd", "low", "high"]


class ModelFit:
    def __init__(self, settings: Settings, m: int, sessions: Sequence[Session]) -> None:
        self.likelihood = Likelihood(settings, m, sessions)
        self.name, self.posterior = self.likelihood.model.name, pooled(self.likelihood)
        self.is_possible = bool(np.isfinite(self.posterior.log_evidence))

    @cached_property
    def estimates(self) -> Estimates:
        return Estimates(self.posterior)

    @cached_property
    def by_session(self) -> list[tuple[float, float, list[dict]]]:
        """Each session's own log evidence, its error, and its parameters' summaries."""
        each = [self.posterior] if len(self.likelihood.sessions) == 1 else of_each_session(self.likelihood)
        return [(own.log_evidence, own.error, list(own.summaries())) for own in each]

    @cached_property
    def check(self) -> Check:
        return check(self.likelihood, self._people)

    def players(self) -> Iterator[tuple]:
        """As in PLAYER_COLUMNS: each type's probability, and each parameter of a session or a player."""
        likelihood = self.likelihood
        if not (self.is_possible and likelihood.population.players_differ):
            return
        people, names = self._people, [own.name for own in likelihood.prior.others if own.level]
        lines = {
            f"probability_{kind.name}": np.c_[chances, np.full((len(chances), 3), np.nan)].tolist()
            for kind, chances in zip(types_of(likelihood.model), people.chances, strict=False)
        }
        for name, own in ((name, people.values[name]) for name in names):
            ends = np.quantile(own, [0.025, 0.975], axis=1, method="inverted_cdf")
            lines[name] = np.c_[own.mean(axis=1), own.std(axis=1), ends.T].tolist()
        for start, session in zip(people.starts.tolist(), likelihood.sessions, strict=False):
            players = np.unique(session.players[session.unscored == SCORED]).tolist()
            for player in sorted(players, key=lambda at: natural_order(session.people[at].label)):
                label, role, place = session.people[player]
                who = label, role, place.rpartition("/")[2]
                yield from ((*who, name, *own[start + player]) for name, own in lines.items())

    @cached_property
    def _people(self) -> People:
        return draw_people(self.posterior)
