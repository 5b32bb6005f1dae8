"""Monte Carlo for a set of designs. Each design's sessions are played and scored alone, and then joined."""

import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from infosurf.errors import InputError
from infosurf.information.levels import Levels
from infosurf.information.sampled.estimators import Tally, plain_tally
from infosurf.information.sampled.simulation import simulate
from infosurf.information.scorers import Sum, scorers_of
from infosurf.study.axes import Floats, Ints
from infosurf.study.caller import Values
from infosurf.study.criteria import Divergence
from infosurf.study.parameters import STUDY
from infosurf.study.population import Population
from infosurf.study.sessions import Sessions


def ties(population: Population, same_players: bool) -> bool:
    """Whether anything that sessions or players draw holds through all the designs of a set."""
    is_tied = same_players and (
        population.players_differ or any(own.level for own in population.prior.others)
    )
    if is_tied and population.mesh.spread:
        raise InputError(
            f"model {population.name} has a perceived value beside parameters of each session or player, "
            'which the same players cannot take through several designs. Use players = "fresh".'
        )
    return is_tied


class _Luck:
    """Numbers of which each session's first are the same, however many players it has."""

    def __init__(self, *seed: int) -> None:
        self._seeds = np.random.SeedSequence(seed)

    def random(self, size: tuple[int, ...]) -> Floats:
        return np.random.default_rng(self._seeds.spawn(1)[0]).random(size[::-1]).T


def play(population: Population, same_players: bool, count: int, seed: Sequence[int], slot: int) -> Sessions:
    """One design's sessions in so many studies, which all the `slot`s of a set share under one `seed`.

    Designs in the same slot get the same luck, so that their difference has less noise than either.
    """
    seed = [*seed, zlib.crc32(population.name.encode())]
    own = 0 if ties(population, same_players) else slot + 1
    lucks = [_Luck(*seed, level, own if level else 0) for level in range(3)]
    drawn = population.draw_with(lucks, population.prior.draw(lucks[STUDY], count), 1)
    return simulate(population, drawn, _Luck(*seed, 3, slot))


def log_likelihoods(
    populations: Sequence[Population], sessions: Sequence[Sessions], same_players: bool, seed: int, first: int
) -> Floats:
    """As `scoring.log_likelihoods`, for one model with its sessions at each design."""
    if not ties(populations[0], same_players):
        return _Apart(populations, sessions, seed, first).of_studies()
    largest = max(range(len(sessions)), key=lambda at: sessions[at].people)
    population, people = populations[largest], sessions[largest].people
    whole = Sessions(len(sessions[0]), people, people, [], sessions[largest].drawn)
    owners = [np.arange(len(whole))] * len(sessions)
    if population.players_differ:
        owners = [np.add.outer(people * owners[0], np.arange(own.people)).ravel() for own in sessions]
    for table, *scorers in zip(population.tables, *map(scorers_of, populations, sessions), strict=True):
        whole.kept[table] = Sum([*zip(owners, scorers, strict=True)])
    return Levels(population, whole, seed, first).of_studies()


def tally(
    compared: Sequence[Sequence[Population]],
    played: Sequence[Sequence[Sessions]],
    terms: Sequence[Divergence],
    same_players: bool,
    seed: int,
    first: int,
) -> Tally:
    """For each design, `compared` has each model, and `played` the sessions of each term's model."""
    by_model, tallies = [*zip(*compared, strict=True)], []
    for term, sessions in zip(terms, zip(*played, strict=True), strict=True):
        models = (term.model, *term.rivals)
        logs = {m: log_likelihoods(by_model[m], sessions, same_players, seed, first) for m in models}
        tallies.append(np.vstack(plain_tally(terms, term, logs, by_model[term.model][0].name)))
    return Tally.of(np.hstack(tallies))


class _Apart(Levels):
    """Designs that share only the study's parameters."""

    def __init__(self, populations: Sequence[Population], sessions: Sequence[Sessions], *more: Any) -> None:
        super().__init__(populations[0], sessions[0], *more)
        self._each = [Levels(*own, *more) for own in zip(populations, sessions, strict=True)]

    def _terms(self, level: int, units: Ints, values: Values) -> Iterator[Floats]:
        lower = {name for own in self._mesh.levels[STUDY + 1 :] for name in own.axes}
        study = {name: own for name, own in values.items() if name not in lower}
        yield sum((own.of_sessions(units, study) for own in self._each), np.zeros(()))
