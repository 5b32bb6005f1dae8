"""Each player's own parameters and type, drawn from the posterior."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from infosurf.inference.posterior import Posterior
from infosurf.information.levels import Levels
from infosurf.information.scorers import lines_of
from infosurf.study.axes import Floats, Ints
from infosurf.study.caller import Values
from infosurf.study.mixture import TYPE
from infosurf.study.parameters import PLAYER, SESSION, STUDY
from infosurf.study.posterior import LOG_ZERO, log_of, normalise

_FEWEST, _MOST = 40, 1000
_NUMBERS, _NANOSECONDS = 2_000_000, 1e9


class People(NamedTuple):
    """The players of all sessions, in order. Each session's begin at its entry of `starts`.

    `values` have shape (players or 1, draws). `chances` has each type's probability: (types, players).
    """

    starts: Ints
    values: dict[str, Floats]
    chances: Floats


def draw_people(posterior: Posterior) -> People:
    """Each draw has a point of the study's, given that each session's, and given that each player's."""
    likelihood = posterior.likelihood
    starts = np.cumsum([0, *(len(session.people) for session in likelihood.sessions)])
    count = int(np.clip(min(_NUMBERS / starts[-1], _NANOSECONDS / likelihood.work), _FEWEST, _MOST))
    rng, types = np.random.default_rng(likelihood.seed), range(len(likelihood.population.types))
    study = posterior.draw(rng, count)
    found: dict[str, Floats] = defaultdict(lambda: np.full((starts[-1], count), np.nan))
    if _has_own(posterior, SESSION) or likelihood.population.players_differ:
        is_chosen, values = _chosen_pieces(posterior, study, count, rng), likelihood.flat(study)
        for pieces, lot in likelihood.lots:
            draws = _Draws(lot.population, lot.sessions(False), likelihood.seed)
            steps = [
                draws.of_people(
                    likelihood.in_mesh(own), max((each.size for each in own.values()), default=count), rng
                )
                for own in likelihood.in_steps(values)
            ]
            drawn = {name: np.hstack([step[name] for step in steps]) for name in steps[0]}
            for line, at in enumerate(pieces.tolist()):
                own = np.flatnonzero(np.isin(lot.people[line], likelihood.pieces[at].own))
                start = starts[likelihood.session_of[likelihood.unit_of[at]]]
                places = np.ix_(start + lot.people[line][own], is_chosen[at])
                for name, each in drawn.items():
                    found[name][places] = each[np.ix_(line * lot.size + own, is_chosen[at])]
    chances = np.array([found.pop(_chance(kind)).mean(axis=1) for kind in types] if len(types) > 1 else [])
    for each in found.values():  # Whoever is in no piece has no choice that counts, so any values will do.
        each[np.isnan(each)] = np.nanmax(each, initial=0)
    return People(starts, {name: own[None] for name, own in study.items()} | found, chances)


def _has_own(posterior: Posterior, level: int) -> bool:
    mesh = posterior.likelihood.mesh
    return bool(mesh.levels[level].axes or mesh.dimensions(level))


def _chance(kind: int) -> str:
    return f"{TYPE} {kind}"


def _chosen_pieces(posterior: Posterior, study: Values, count: int, rng: np.random.Generator) -> np.ndarray:
    """Shape (pieces, draws): in each draw, one of each unit's ways to fill its gaps in."""
    likelihood = posterior.likelihood
    scores = rng.gumbel(size=(len(likelihood.pieces), count))
    if len(likelihood.pieces) > len(likelihood.session_of):
        for pieces, logs in likelihood.of_pieces(likelihood.flat(study), np.arange(len(likelihood.sessions))):
            scores[pieces] += logs[:, 0].reshape(len(pieces), -1)
    firsts = np.flatnonzero(np.diff(likelihood.unit_of, prepend=-1))
    return scores == np.maximum.reduceat(scores, firsts)[likelihood.unit_of]


class _Draws(Levels):
    """The study's values lie along its cloud's axis, and so does all that is drawn."""

    def of_people(self, study: Values, count: int, rng: np.random.Generator) -> dict[str, Floats]:
        """Shape (sessions × people, draws)."""
        values, drawn = {**self._mesh.listed, **study}, dict[str, Floats]()
        session = np.arange(len(self._sessions)).repeat(self._sessions.people)
        for level in range(SESSION, self._last + 1):
            units = np.arange(len(self._sessions) if level == SESSION else len(session))
            lots = [self._drawn(level, *own, count, rng) for own in self._in_lots(level, units, values)]
            found = {name: np.concatenate([lot[name] for lot in lots]) for name in lots[0]}
            drawn |= lines_of(found, session) if level == SESSION else found
            values |= {name: self._in_mesh(own) for name, own in drawn.items()}
        return {name: np.broadcast_to(own, (len(session), count)) for name, own in drawn.items()}

    def _drawn(
        self, level: int, units: Ints, values: Values, count: int, rng: np.random.Generator
    ) -> dict[str, Floats]:
        """First a point of the level's cloud, and then its listed values and any type."""
        found, axes = dict[str, Floats](), self._mesh.levels[level].axes
        if dimensions := self._dimensions[level]:
            scores = np.empty((dimensions, len(units), count))
            for part in self._weighted(level, units, values):
                logs = part.logs[:, 0].reshape(len(part.units), -1, part.logs.shape[-1])
                chosen = _pick(normalise(logs.clip(min=LOG_ZERO)), count, rng)
                scores[:, part.units] = np.take_along_axis(part.scores, chosen[:, None], 2).swapaxes(0, 1)
            own = self._mesh.continuous(level, [*map(self._in_mesh, scores)], values)
            values, found = (
                {**values, **own},
                {name: each.reshape(len(units), count) for name, each in own.items()},
            )
        is_mixed = level == PLAYER and len(self._population.types) > 1
        if not (axes or is_mixed):
            return found
        shares = self._shares(units, values) if is_mixed else [1.0]
        weights = self._mesh.weights(level, values, {})[:, None]
        terms = (
            logs[:, :1] + log_of(share * weights)
            for share, logs in zip(shares, self._terms(level, units, values), strict=True)
        )
        sizes = [self._mesh.listed[name].size for name in axes]
        logs = np.stack(np.broadcast_arrays(*terms), axis=-1).reshape(
            len(units), -1, math.prod(sizes) * len(shares)
        )
        chances = normalise(logs.clip(min=LOG_ZERO))
        places = np.indices([*sizes, len(shares)]).reshape(len(sizes) + 1, -1)[:, _pick(chances, count, rng)]
        found |= {name: self._mesh.listed[name].ravel()[own] for name, own in zip(axes, places, strict=False)}
        for kind in range(len(shares)) if is_mixed else ():
            found[TYPE] = places[-1].astype(float)
            found[_chance(kind)] = np.broadcast_to(
                chances[..., kind :: len(shares)].sum(axis=-1), (len(units), count)
            )
        return found

    def _in_mesh(self, drawn: Floats) -> Floats:
        return self._mesh.along(drawn, [0, self._mesh.levels[STUDY].cloud_axis])


def _pick(chances: Floats, count: int, rng: np.random.Generator) -> Ints:
    """From shape (units, draws or 1, options) to (units, draws). Each unit's luck is evenly spread."""
    luck = (
        rng.permuted(np.tile(np.arange(count), (len(chances), 1)), axis=1) + rng.random((len(chances), 1))
    ) / count
    lines = np.arange(math.prod(chances.shape[:2])).reshape(chances.shape[:2])
    bounds = (chances.cumsum(axis=-1).clip(max=1) + 2 * lines[..., None]).ravel()
    return (np.searchsorted(bounds, luck + 2 * lines) - lines * chances.shape[-1]).clip(
        max=chances.shape[-1] - 1
    )
