"""The ways in which players can change places at random, each as likely as the others."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, permutations, product

import numpy as np

from infosurf.information.exact.automaton import RoundPlan
from infosurf.information.exact.refusal import TooLarge
from infosurf.study.axes import Ints

MAX_SHUFFLES = 20_000
Group = tuple[int, ...]


def shuffles(plan: RoundPlan, symmetric: bool) -> Ints:
    """Shape (shuffles, seats, groups): the place, seat × groups + group, from which each player comes.

    The order of the groups does not matter, nor that of a cohort's seats if the game is `symmetric`. So
    two pairs of like players can meet in three ways:

    >>> shuffles(RoundPlan(np.arange(4).reshape(2, 2), np.zeros(2, int), "groups"), True).tolist()
    [[[0, 2], [1, 3]], [[0, 1], [2, 3]], [[0, 1], [3, 2]]]
    """
    places = np.arange(plan.players.size).reshape(plan.players.shape)
    if plan.shuffle == "seats":
        ways: Iterator[Sequence[Group]] = product(*(permutations(own) for own in places.T))
        seats = np.arange(len(places))
    else:
        cohorts = [places[plan.cohorts == cohort] for cohort in np.unique(plan.cohorts)]
        ways = _groupings([own.ravel().tolist() for own in cohorts], [*map(len, cohorts)], symmetric)
        seats = plan.cohorts.argsort(kind="stable").argsort()
    listed = list(islice(ways, MAX_SHUFFLES + 1))
    if len(listed) > MAX_SHUFFLES:
        raise TooLarge.because(f"the players can be matched in over {MAX_SHUFFLES:,} ways")
    return np.array(listed).transpose(0, 2, 1)[:, seats]


def _groupings(left: list[list[int]], sizes: list[int], symmetric: bool) -> Iterator[list[Group]]:
    """Groups with `sizes` members from each cohort. The first player `left` always goes in the next one."""
    if not left[0]:
        yield []
        return
    chosen = combinations if symmetric else permutations
    for members in product(*(chosen(own, size) for own, size in zip(left, sizes, strict=True))):
        if left[0][0] in members[0]:
            rest = [[p for p in own if p not in taken] for own, taken in zip(left, members, strict=True)]
            yield from ([sum(members, ()), *others] for others in _groupings(rest, sizes, symmetric))
