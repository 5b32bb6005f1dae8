"""Many players of a model whose memory depends on parameters, in plain NumPy."""

from collections.abc import Iterator

import numpy as np

from infosurf.study.axes import Floats, Ints, read_only
from infosurf.study.caller import Caller, Values
from infosurf.study.numbering import Numbering, combinations, places_of
from infosurf.study.rules import NO_CHOICE
from infosurf.study.skeleton import array_count, join, split


class Learners:
    """Each of `values` has shape (players, points), or (1, points) if the players share it.

    Players whose memories have one skeleton, and who meet the same question or view, share a call.
    """

    def __init__(self, caller: Caller, values: Values, players: int, points: int) -> None:
        self._caller, self._values, self._rules = caller, values, caller.treatment.rules
        self._skeletons = Numbering([split(caller.model.start, 0)[0]])
        self._held, self._arrays = np.zeros(players, np.int64), np.empty((0, players, points))

    def chances(self, round_: int, players: Ints, questions: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Places in these flat arrays, with their probabilities, of shape (actions, places, points)."""
        for skeleton, number, places in self._cases(players, questions, len(self._rules.questions.things)):
            if number != NO_CHOICE:
                arrays, values = self._of(skeleton, players[places])
                question, shape = self._rules.questions.things[number], arrays.shape[1:]
                rows = self._caller.chances(round_, join(skeleton, list(arrays)), question, values, shape)
                yield places, rows.reshape(-1, *shape)

    def learn(self, players: Ints, views: Ints) -> None:
        for skeleton, view, places in self._cases(players, views, len(self._rules.views.things)):
            own = players[places]
            arrays, values = self._of(skeleton, own)
            skeleton, arrays = self._caller.learn(skeleton, arrays, view, values)
            if (more := len(arrays) - len(self._arrays)) > 0:
                self._arrays = np.pad(self._arrays, [(0, more), (0, 0), (0, 0)])
            self._held[own], self._arrays[: len(arrays), own] = self._skeletons.number(skeleton), arrays

    def _cases(self, players: Ints, numbers: Ints, span: int) -> list[tuple[tuple, int, Ints]]:
        """Each distinct skeleton and number, with the places that have them."""
        cases, case_of = combinations([self._held[players], numbers], [len(self._skeletons.things), span])
        places = places_of(case_of)
        return [
            (self._skeletons.things[held], number, own)
            for (held, number), own in zip(cases, places, strict=False)
        ]

    def _of(self, skeleton: tuple, players: Ints) -> tuple[Floats, Values]:
        """Some players' arrays, as a copy, and their parameters."""
        shape = len(players), self._arrays.shape[2]
        values = {
            name: read_only(own[players]) if len(own) > 1 else np.broadcast_to(own, shape)
            for name, own in self._values.items()
        }
        return self._arrays[: array_count(skeleton)].take(players, axis=1), values
