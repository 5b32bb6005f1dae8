"""The choices that a check of fit counts, and the cells into which it sorts them."""

from collections.abc import Hashable, Iterator, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from infosurf.data.session import Session
from infosurf.files.tabular import Coded, cases
from infosurf.inference.gaps import open_matches
from infosurf.inference.settings import Matches, Settings
from infosurf.study.axes import Ints, describe
from infosurf.study.numbering import Numbering, factorize, places_by
from infosurf.study.turns import NOBODY

KINDS = {
    "round": "in round {}",
    "situation": "in the situation {}",
    "last round": "after {}",
    "others' last mean": "after the others' mean was about {}",
}
"""Each with the words for one of its cells."""
_MOST_LEVELS, FEW_ACTIONS = 40, 5


class Counted(NamedTuple):
    """Some of the choices of `matches`, each as a `move` in a `match`.

    `cells` has shape (KINDS, choices), and holds places in a numbering, or -1.
    """

    matches: Matches
    move: Ints
    match: Ints
    cells: Ints


class Cells:
    """`names` numbers each cell as (kind, whose move, level). `counted` has an entry for each design.

    A choice counts if it is scored, and no gap leaves open what it was or what its player had learnt. A
    move whose situation is not always known is left out altogether, as the gaps may depend on the choice.
    """

    def __init__(self, settings: Settings, sessions: Sequence[Session], remembers: bool) -> None:
        self.names, self.unknown = Numbering[tuple[str, str, Hashable]](), set[str]()
        self._settings, self._sessions, every = settings, sessions, list(settings.matches(sessions))
        axes = settings.job.game.design
        self._varied = [
            name for name in axes if len({own.setting.treatment.design[name] for own in every}) > 1
        ]
        self._by_design = len(every) <= _MOST_LEVELS
        self.counted = [self._counted(matches, remembers) for matches in every]

    def _counted(self, matches: Matches, remembers: bool) -> Counted:
        rules, turns = matches.setting.rules, matches.setting.rules.turns
        before = _before(matches)
        is_certain, is_learnt, is_unknown = self._certain(matches)
        counts = matches.scored_choices
        for seat, match in zip(*np.nonzero(~is_learnt), strict=True) if remembers else ():
            is_later = (matches.session == matches.session[match]) & (matches.round > matches.round[match])
            counts &= ~((matches.holders == matches.holders[seat, match]) & is_later)[turns.seat]
        whose = [self._whose(matches, move) for move in range(turns.moves)]
        self.unknown |= {whose[move] for move in np.flatnonzero(is_unknown)}
        move, match = np.nonzero(counts & is_certain & ~np.isin(whose, list(self.unknown))[:, None])
        kind = np.unique(whose, return_inverse=True)[1][move]
        design = matches.setting.treatment.given
        where = describe({name: design[name] for name in self._varied}) if self._by_design else ""

        def numbers(name: str, levels: Coded[Hashable]) -> Ints:
            found = cases(kind, levels.codes)
            named = ((whose[move[at]], levels.values[levels.codes[at]]) for at in found.values)
            own = [-1 if level is None else self.names.number((name, who, level)) for who, level in named]
            return Coded(own, found.codes).array()

        seen = [own.situation for own in rules.questions.things]
        situations = [
            ", ".join(filter(None, [where, "" if own in (None, ()) else str(own)])) or "any" for own in seen
        ]
        levels: list[Coded[Hashable]] = [
            Coded(list(range(1, matches.round.max() + 2)), matches.round[match]),
            Coded(list(situations), rules.question_of(matches.choices[move, match])),
            _last_rounds(matches, is_certain, before[turns.seat[move], match]),
            _others_means(matches, is_certain, before[turns.seat[move], match]),
        ]
        return Counted(matches, move, match, np.array([*map(numbers, KINDS, levels)]))

    def _certain(self, matches: Matches) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whether each move is known, and what each seat learnt; and which moves' situations may not be."""
        rules = matches.setting.rules
        is_certain, is_learnt = np.ones(matches.choices.shape, bool), np.ones(matches.players.shape, bool)
        is_unknown = np.zeros(len(matches.choices), bool)
        for at in np.flatnonzero(matches.ways > 1):
            (own,) = open_matches(self._settings, self._sessions[matches.session[at]], matches.place[[at]])
            is_certain[:, at] = np.ptp(own.possible, axis=1) == 0
            is_learnt[:, at] = np.ptp(own.views, axis=1) == 0
            actions = rules.actions(own.possible)
            is_unknown |= ~is_certain[:, at] & (actions == actions[:, :1]).all(axis=1) & rules.turns.is_choice
        return is_certain, is_learnt, is_unknown

    def _whose(self, matches: Matches, move: int) -> str:
        game, turns = self._settings.job.game, matches.setting.rules.turns
        roles = np.repeat([role.name for role in game.cast], turns.counts)
        step, role = game.steps[turns.step[move]].name, str(roles[turns.seat[move]])
        return step if len(game.cast) == 1 or role == step else f"{role}'s {step}"


def _before(matches: Matches) -> Ints:
    """Shape (seats, matches): the flat place there of the same holder's last seat, or -1."""
    holder = cases(
        np.broadcast_to(matches.session, matches.holders.shape).ravel(), matches.holders.ravel()
    ).codes
    order = np.lexsort((np.tile(matches.round, len(matches.holders)), holder))
    before = np.empty_like(order)
    before[order] = np.where(np.diff(holder[order], prepend=-1) == 0, np.roll(order, 1), -1)
    return before.reshape(matches.holders.shape)


def _last_rounds(matches: Matches, is_certain: np.ndarray, before: Ints) -> Coded[Hashable]:
    """In words: the player's own moves and draws there, and a single partner's, if those have few forms."""
    rules, turns = matches.setting.rules, matches.setting.rules.turns
    seat, match = np.divmod(before, len(matches.round))
    labels, codes = list[Hashable]([None]), np.zeros(len(before), np.int64)
    for own, places in places_by(seat + 1).items():
        for moves in _views(turns.seat, turns.target, own - 1, turns.seats) if own else ():
            taken = np.where(is_certain, matches.choices, -1)[np.ix_(np.concatenate(moves), match[places])]
            if len(taken) and len((found := cases(*taken)).values) <= _MOST_LEVELS:
                codes[places] = len(labels) + found.codes
                for at in found.values:
                    parts = np.split(rules.actions(taken[:, at]), [len(moves[0])])
                    words = [
                        " ".join(str(action) for action in part if action is not None) or "no move"
                        for part in parts
                    ]
                    labels.append(None if (taken[:, at] < 0).any() else " against ".join(words[: len(moves)]))
                break
    return Coded(labels, codes)


def _others_means(matches: Matches, is_certain: np.ndarray, before: Ints) -> Coded[Hashable]:
    """In the first stage, to a tenth of its range, if all choose numbers that `_last_rounds` lacks."""
    rules = matches.setting.rules
    moves = rules.turns.step == rules.turns.step[rules.turns.choices[0]]
    distinct, place = factorize(matches.choices[moves])
    actions = rules.actions(distinct).tolist()
    is_shown = rules.turns.seats == 1 or (rules.turns.seats == 2 and len(actions) <= FEW_ACTIONS)
    if is_shown or moves.sum() != rules.turns.seats or not all(isinstance(own, Real) for own in actions):
        return Coded([None], np.zeros_like(before))
    numbers = np.where(is_certain[moves], np.array(actions, float)[place], np.nan)
    step = (max(actions) - min(actions)) / 10 or 1
    means = np.append(np.rint((numbers.sum(axis=0) - numbers) / (len(numbers) - 1) / step) * step, np.nan)
    levels, codes = np.unique(means[before], return_inverse=True)
    return Coded([None if np.isnan(own) else f"{own:.3g}" for own in levels], codes)


def _views(seats: Ints, targets: Ints, seat: int, count: int) -> Iterator[list[Ints]]:
    own = np.flatnonzero((seats == seat) & (targets == NOBODY))
    if count == 2:
        yield [own, np.flatnonzero(seats == 1 - seat)]
    yield [own]
