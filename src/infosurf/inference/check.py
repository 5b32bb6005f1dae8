"""A check of fit: how often each action was taken, beside how often the fitted model would take it.

In each replicate, every player has parameters from its posterior, and makes each choice anew, given what had
really happened before. So the check holds however the players were matched, and whatever else the data lack.
"""

from collections.abc import Hashable, Iterator
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from infosurf.data.records import NO_PLAYER
from infosurf.files.tabular import cases
from infosurf.inference.cells import FEW_ACTIONS, Cells, Counted
from infosurf.inference.likelihood import Likelihood
from infosurf.inference.people import People
from infosurf.study.axes import Floats, Ints
from infosurf.study.learners import Learners
from infosurf.study.mixture import TYPE
from infosurf.study.numbering import Numbering, places_by, places_of

COLUMNS = ["by", "move", "level", "action", "choices", "observed", "predicted", "low", "high"]
MEAN = "mean"
_REPLICATES, _LEAST_DRAWS = 399, 20
_NUMBERS, _NUMBERS_AT_ONCE = 2_000_000, 4_000_000
"""Chances are worked out for so many choices and draws, and the replicates share those draws."""


class Check(NamedTuple):
    """`rates` has the COLUMNS, where `low` and `high` bound the middle 95% of the replicates.

    The `worst` of its lines is the farthest out, in deviations, and `p_value` is the chance of a replicate
    with a line as far out. Both are NaN or None if nothing could be checked. `unknown` moves were not.
    """

    rates: pd.DataFrame
    p_value: float
    worst: pd.Series | None
    unknown: list[str]


def check(likelihood: Likelihood, people: People) -> Check:
    cells = Cells(
        likelihood.settings, likelihood.sessions, any(own.has_memory for own in likelihood.population.types)
    )
    total = sum(len(own.move) for own in cells.counted)
    replicates = _REPLICATES if total < 20_000 else _REPLICATES // 2
    draws = max((own.shape[1] for own in people.values.values()), default=1)
    draws = min(draws, replicates, max(_LEAST_DRAWS, _NUMBERS // max(total, 1)))
    rng, actions = np.random.default_rng(likelihood.seed), Numbering[Hashable]()
    taken = [_replicates(likelihood.m, people, own, draws, replicates, actions, rng) for own in cells.counted]
    if not total:
        return Check(pd.DataFrame(columns=COLUMNS), np.nan, None, sorted(cells.unknown))
    counts = _counts(np.hstack([own.cells for own in cells.counted]), np.hstack(taken), len(actions.things))
    names, lines, floors = zip(*_lines(cells.names.things, actions.things, counts), strict=True)
    sums = np.array(lines)
    gaps = np.abs(sums - sums.mean(axis=1, keepdims=True)) / np.sqrt(sums.var(axis=1) + floors)[:, None]
    rates = pd.DataFrame(names, columns=COLUMNS[:5])
    found = sums / rates["choices"].to_numpy()[:, None]
    rates[COLUMNS[5:]] = np.c_[
        found[:, 0], found[:, 1:].mean(axis=1), np.quantile(found[:, 1:], [0.025, 0.975], axis=1).T
    ]
    p_value = float((gaps.max(axis=0) >= gaps[:, 0].max()).mean())
    return Check(rates, p_value, rates.iloc[gaps[:, 0].argmax()], sorted(cells.unknown))


def _replicates(
    m: int,
    people: People,
    counted: Counted,
    draws: int,
    replicates: int,
    actions: Numbering[Hashable],
    rng: np.random.Generator,
) -> Ints:
    """Shape (1 + replicates, choices): the actions that were taken, and then each replicate's."""
    matches, move, match = counted[:3]
    rules, population = matches.setting.rules, matches.setting.population(m)
    holders = cases(np.broadcast_to(matches.session, matches.holders.shape).ravel(), matches.holders.ravel())
    named = np.where(matches.players == NO_PLAYER, matches.players.max(axis=0), matches.players)
    person = (people.starts[matches.session] + named).ravel()[holders.values]
    values = {name: (own[person] if len(own) > 1 else own)[:, :draws] for name, own in people.values.items()}
    holder, choices = holders.codes.reshape(named.shape), matches.choices[move, match]
    chooser, questions = holder[rules.turns.seat[move], match], rules.question_of(choices)
    places, draw = np.zeros((len(move), replicates), np.int16), np.arange(replicates) % draws
    by_round = places_by(matches.round[match])
    types = np.broadcast_to(values.get(TYPE, 0), (len(person), draws))
    for kind, table in enumerate(population.tables):
        learners = Learners(table.caller, {name: values[name] for name in table.points}, len(person), draws)
        for round_, now in enumerate(places_of(matches.round)[: max(by_round, default=-1) + 1]):
            own = by_round.get(round_, now[:0])
            for lot in np.array_split(own, 1 + len(own) * replicates // _NUMBERS_AT_ONCE) if len(own) else ():
                for some, rows in learners.chances(round_, chooser[lot], questions[lot]):
                    picked = _picked(rows.astype(np.float32), draw, rng)
                    places[lot[some]] += np.where(types[chooser[lot[some]]][:, draw] == kind, picked, 0)
            if table.model.has_memory and len(now):
                learners.learn(holder[:, now].ravel(), rules.learnt(matches.choices[:, now]).ravel())
    numbers = np.array([*map(actions.number, rules.actions(np.arange(1, rules.choice_count)))], np.int16)
    first = rules.first_choices[questions] - 1
    return np.array([numbers[choices - 1], *(numbers[first + own] for own in places.T)])


def _picked(rows: np.ndarray, draw: Ints, rng: np.random.Generator) -> np.ndarray:
    """From chances of shape (actions, choices, draws) to places of shape (choices, replicates)."""
    luck = rng.random((rows.shape[1], len(draw)), np.float32)
    picked = np.zeros(luck.shape, np.int16)
    for bound in rows[:-1].cumsum(axis=0):
        picked += luck >= bound[:, draw]
    return picked


def _counts(cells: Ints, taken: Ints, actions: int) -> Floats:
    """Shape (cells, actions, 1 + replicates)."""
    size, keys = (cells.max() + 2) * actions, (cells + 1) * actions
    counts = [np.bincount((keys + own).ravel(), minlength=size) for own in taken]
    return np.array(counts, float).T.reshape(-1, actions, len(taken))[1:]


def _lines(
    cells: list[tuple[str, str, Hashable]], actions: list[Hashable], counts: Floats
) -> Iterator[tuple[tuple, Floats, float]]:
    """Each line's name, its sums, and the variance of one choice, which keeps rare actions from ruling.

    A move with many actions that are numbers has their mean, and by situation their rates too.
    """
    offered: dict[str, np.ndarray] = {}
    for (_, move, _), own in zip(cells, counts, strict=True):
        offered[move] = offered.get(move, False) | own.any(axis=1)
    for (kind, move, level), own in zip(cells, counts, strict=True):
        places, choices = np.flatnonzero(offered[move]), int(own[:, 0].sum())
        named = [actions[at] for at in places]
        if has_mean := len(named) > FEW_ACTIONS and all(isinstance(action, Real) for action in named):
            numbers = np.array(named, float)
            yield (kind, move, level, MEAN, choices), numbers @ own[places], np.ptp(numbers) ** 2 / 4
        if kind == "situation" or not has_mean:
            yield from (
                ((kind, move, level, actions[at], choices), own[at], 1.0) for at in places if own[at].any()
            )
