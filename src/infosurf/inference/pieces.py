"""A session with gaps, as pieces that have none.

Where all players stand at one point, whatever the gaps leave certain is one piece, and the rest is summed
out by `Gaps`. Where players differ, a gap ties their parameters together. Those whom gaps tie are then a
*unit*, which has a piece for each way to fill its gaps in.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from infosurf.data.records import NO_PLAYER, taken
from infosurf.data.session import BLANK, GIVEN, Session
from infosurf.errors import InputError
from infosurf.inference.gaps import Gaps, Open, open_matches
from infosurf.inference.settings import Setting, Settings
from infosurf.study.axes import Ints
from infosurf.study.outcomes import every_outcome
from infosurf.study.parameters import SESSION
from infosurf.study.population import Population
from infosurf.study.posterior import log_of

MAX_FILLINGS = 5_000


class Piece(NamedTuple):
    """Each match stands as the outcome that `ways` gives. `log_factor` is nature's in those that had gaps.

    It speaks for the players `own`. `gaps` scores the rest of its choices, design by design.
    """

    matches: Session
    ways: Ints
    own: Ints
    log_factor: float = 0.0
    gaps: dict[Setting, Gaps] = {}


def informative(settings: Settings, session: Session) -> Session:
    """Without the gaps that sum to 1, because nothing recorded follows them."""
    if (session.ways == 1).all():
        return session
    ways, unscored, kept, needed = session.ways.copy(), session.unscored.copy(), list[int](), set[int]()
    blank, most = {}, int(ways.max())
    for design in np.unique(session.design).tolist():
        every = every_outcome(settings.of(session.designs[design]).rules, most) if most > 1 else None
        blank[design] = 0 if every is None else every.shape[1]
    for at in reversed(range(len(session))):
        holders = session.holders[:, at].tolist()
        is_followed = settings.job.remembers and not needed.isdisjoint(holders)
        if not is_followed and ways[at] in (0, blank[session.design[at]]):
            continue
        if not ways[at]:
            raise InputError(
                f"a match of round {session.round[at] + 1} is wholly blank, and has too many outcomes to "
                "sum out. Fill it in, or fit only the rounds before it."
            )
        if ways[at] > 1 and not is_followed and (silent := _silent(settings, session, at)) is not None:
            ways[at], unscored[silent, at] = 1, np.maximum(unscored[silent, at], BLANK)
        kept.append(at)
        needed.update(holders)
    return taken(replace(session, ways=ways, unscored=unscored), np.array(kept[::-1], np.int64))


def _silent(settings: Settings, session: Session, at: int) -> Ints | None:
    """The seats whose choices are all blank, if nothing else in their match is open or depends on them."""
    (match,) = open_matches(settings, session, np.array([at]))
    rules, turns = match.setting.rules, match.setting.rules.turns
    questions, is_open = rules.question_of(match.possible), np.ptp(match.possible, axis=1) > 0
    seats = np.unique(turns.seat[is_open])
    is_free = (
        not np.ptp(questions, axis=1).any()
        and (is_open == turns.is_choice & np.isin(turns.seat, seats)).all()
    )
    return (
        seats if is_free and rules.action_counts[questions[is_open, 0]].prod() == len(match.chances) else None
    )


def units_of(settings: Settings, m: int, session: Session) -> Iterator[list[Piece]]:
    """For model number m. The session's likelihood is the product of its units' sums of their pieces."""
    population, everyone = settings.of(session.designs[0]).population(m), np.arange(len(session.people))
    has_gap = session.ways > 1
    if not has_gap.any():
        yield [Piece(session, np.zeros(len(session), np.int64), everyone)]
    elif not population.players_differ:
        yield [_beside_gaps(settings, m, session)]
    elif population.mesh.levels[SESSION].axes or population.mesh.dimensions(SESSION):
        yield _fillings(settings, population, session, everyone)
    else:
        tied = _tied(session.players[:, has_gap], len(everyone))
        for own in (np.flatnonzero(tied == number) for number in np.unique(tied)):
            yield _fillings(settings, population, session, own)


def _beside_gaps(settings: Settings, m: int, session: Session) -> Piece:
    is_near = np.isin(session.holders, session.holders[:, session.ways > 1]).any(axis=0)
    near: dict[Setting, list[Open]] = {}
    for match in open_matches(settings, session, np.flatnonzero(is_near)):
        near.setdefault(match.setting, []).append(match)
    unscored = session.unscored.copy()
    gaps = {setting: Gaps(setting.population(m).tables[0], matches) for setting, matches in near.items()}
    for seat, place in (where for own in gaps.values() for where in own.taken):
        unscored[seat, place] = GIVEN
    everyone = np.arange(len(session.people))
    return Piece(replace(session, unscored=unscored), np.zeros(len(session), np.int64), everyone, 0.0, gaps)


def _tied(players: Ints, count: int) -> Ints:
    """For each player, a number that it shares with all whom these matches tie to it; else -1."""
    from scipy.sparse import coo_array, csgraph

    first = np.broadcast_to(players.max(axis=0), players.shape)[players != NO_PLAYER]
    others = players[players != NO_PLAYER]
    graph = coo_array((np.ones(len(first)), (first, others)), (count, count))
    return np.where(np.isin(np.arange(count), others), csgraph.connected_components(graph, False)[1], -1)


def _fillings(settings: Settings, population: Population, session: Session, own: Ints) -> list[Piece]:
    if len(own) < len(session.people):
        session = session.only(np.isin(session.players, own))
    if math.prod(session.ways.tolist()) > MAX_FILLINGS:
        raise InputError(
            f"blanks that bear on the same players can be filled in over {MAX_FILLINGS:,} ways, too many for "
            f"model {population.name}, whose players differ. Fill some in, or fit fewer rounds."
        )
    gaps, pieces = list(open_matches(settings, session, np.flatnonzero(session.ways > 1))), []
    for filling in product(*(range(len(match.chances)) for match in gaps)):
        ways = np.zeros(len(session), np.int64)
        ways[[match.place for match in gaps]] = filling
        chances = np.array([match.chances[way] for match, way in zip(gaps, filling, strict=True)])
        pieces.append(Piece(session, ways, own, float(log_of(chances).sum())))
    return pieces
