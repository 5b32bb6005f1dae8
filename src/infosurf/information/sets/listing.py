"""Every dataset of one design, as sessions."""

from collections.abc import Iterator

import numpy as np

from infosurf.information.exact.refusal import TooLarge
from infosurf.study.axes import Floats
from infosurf.study.outcomes import every_outcome
from infosurf.study.posterior import log_of
from infosurf.study.sessions import Round, Sessions
from infosurf.study.treatment import Treatment


def has_separate_groups(treatment: Treatment) -> bool:
    """Whether each group's play is a small session of its own."""
    schedule, protocol = treatment.schedule, treatment.protocol
    stays = schedule.seats == 1 or (protocol.matching == "fixed" and schedule.supergames == 1)
    return stays and schedule.continuation == 1 and protocol.swap != "random"


def every_session(
    treatment: Treatment, most: int, one_group: bool = False
) -> Iterator[tuple[Sessions, Floats]]:
    """For each way in which the supergames can last: its datasets, with the log of the models' cofactor."""
    rules, schedule = treatment.rules, treatment.schedule
    groups, outcomes = 1 if one_group else schedule.groups, every_outcome(rules, most)
    is_shuffled = any(schedule.shuffle(t, schedule.supergames == 1) for t in range(min(schedule.rounds, 2)))
    if is_shuffled and (groups > 1 or rules.has_tuples or treatment.protocol.swap == "random"):
        raise TooLarge.because("a set's players are grouped at random")
    for chance, lengths in schedule.lengths():
        if (
            outcomes is None
            or sum(lengths) * groups * np.log(outcomes.shape[1]) > np.log(max(most, 1)) + 1e-9
        ):
            raise TooLarge.because("a design of the set has too many datasets")
        count, people, rounds = outcomes.shape[1] ** (sum(lengths) * groups), groups * schedule.seats, []
        digits, most = np.arange(count)[:, None], most - count
        for t in range(lengths[0]):
            seating = schedule.seating(t) // schedule.groups if one_group else schedule.seating(t)
            players = np.hstack(
                [seating[:, :groups] + at * people for at, own in enumerate(lengths) if own > t]
            )
            places = digits // outcomes.shape[1] ** np.arange(players.shape[1]) % outcomes.shape[1]
            digits = digits // outcomes.shape[1] ** players.shape[1]
            session = np.arange(count).repeat(players.shape[1])
            rounds.append(Round(rules, session, np.tile(players, count), outcomes[:, places.ravel()]))
        sessions = Sessions(count, people, people * len(lengths), rounds)
        yield sessions, sessions.log_nature() + log_of(np.array(chance))
