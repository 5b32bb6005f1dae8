"""Simulated sessions as a table that `fit` reads."""

from typing import Any

import numpy as np
import pandas as pd

from infosurf.data.names import Names, towards
from infosurf.study.sessions import Sessions
from infosurf.study.treatment import Treatment
from infosurf.study.turns import NOBODY

Columns = dict[str, Any]


def as_rows(sessions: Sessions, treatment: Treatment, names: Names) -> pd.DataFrame:
    """A row for each match where the game has that form, and else for each player and round."""
    schedule = treatment.schedule
    round_ = np.repeat(np.arange(len(sessions.rounds)), [len(own.session) for own in sessions.rounds])
    session, players, choices = (
        np.concatenate([getattr(own, name) for own in sessions.rounds], axis=-1)
        for name in ("session", "players", "choices")
    )
    supergame, players = np.divmod(players, schedule.players)
    order = np.lexsort((round_, supergame[0], session))
    columns: Columns = {"session": session[order] + 1}
    columns |= {name: np.full(len(order), treatment.given[name]) for name in names.axes}
    columns |= {"supergame": supergame[0, order] + 1} if schedule.supergames > 1 else {}
    columns["round"] = round_[order] + 1
    actions = treatment.rules.actions(choices[:, order])
    actions[np.equal(actions, None)] = ""  # type: ignore[call-overload]
    who = _player_names(treatment)[players[:, order]]
    if names.has_match_form and schedule.supergames == 1 and treatment.protocol.swap == "never":
        keys = [*names.roles, "world", *names.actions]
        return pd.DataFrame(columns | dict(zip(keys, [*who, *actions], strict=True)))
    columns = {name: values.repeat(schedule.seats) for name, values in columns.items()}
    return pd.DataFrame(columns | _by_player(treatment, names, who, actions)).infer_objects()


def _by_player(treatment: Treatment, names: Names, who: np.ndarray, actions: np.ndarray) -> Columns:
    """`who` has shape (seats, matches), and `actions` (moves, matches)."""
    turns, (match, seat) = treatment.rules.turns, np.indices(who.T.shape).reshape(2, -1)
    columns: Columns = {"group": match % treatment.schedule.groups + 1} if turns.seats > 1 else {}
    columns["player"] = who.T.ravel()
    if len(names.roles) > 1:
        columns["role"] = np.repeat(np.array(names.roles, object), turns.counts)[seat]
    if treatment.rules.has_tuples or (turns.target != NOBODY).any():
        columns["seat"] = seat + 1
    cells: dict[tuple[int, int], np.ndarray] = {}
    for (step, mover, target), taken in zip(turns.listed, actions, strict=True):
        first_step = names.steps_of[names.of_step[step]][0]
        own = cells.setdefault((first_step, target), np.full(who.shape, "", object))
        own[... if mover == NOBODY else mover] = taken
    for (step, target), own in sorted(cells.items(), key=lambda item: item[0]):
        key = names.of_step[step]
        if key != "world" or treatment.game.stages or len(treatment.game.worlds) > 1:
            columns[key if target == NOBODY else towards(key, target)] = own.T.ravel()
    return columns


def _player_names(treatment: Treatment) -> np.ndarray:
    """Players who keep their role are numbered within it."""
    schedule, roles = treatment.schedule, [role.name for role in treatment.game.cast]
    counts = dict(zip(roles, schedule.counts, strict=True))
    if treatment.protocol.swap != "never":
        counts = {"player": schedule.seats}
    return np.array(
        [f"{role}_{n + 1}" for role in counts for n in range(counts[role] * schedule.groups)], object
    )
