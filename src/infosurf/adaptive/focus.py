"""Learning only which group of hypotheses is true: which model, or which values of some parameters."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from infosurf.adaptive.hypotheses import Hypotheses
from infosurf.errors import InputError
from infosurf.study.axes import Floats, Grid


class Focus(Protocol):
    def weights(self, weights: Floats) -> Floats:
        """Each group's, from those of the hypotheses."""

    def lines(self, weights: Floats) -> tuple[Floats, Floats]:
        """The `weights` of the groups, and the table's probabilities given each: (groups, lines, designs)."""


class OnModels:
    def __init__(self, hypotheses: Hypotheses) -> None:
        self._table, self._starts = hypotheses.table[:-1], hypotheses.starts

    def weights(self, weights: Floats) -> Floats:
        return np.add.reduceat(weights, self._starts[:-1])

    def lines(self, weights: Floats) -> tuple[Floats, Floats]:
        totals = self.weights(weights)
        parts = (slice(*self._starts[m : m + 2]) for m in range(len(totals)))
        given = [
            self._table[..., own] @ (weights[own] / (w or 1)) for own, w in zip(parts, totals, strict=True)
        ]
        return totals, np.array(given)


class OnParameters:
    """Other parameters and the model are summed out. It holds the probabilities again, group by group."""

    def __init__(self, hypotheses: Hypotheses, names: Sequence[str]) -> None:
        grids, groups = [own.grid for own in hypotheses.priors.values()], []
        shared = Grid({name: grids[0].axes[name] for name in names})
        for grid in grids:
            for name in (name for name in names if not np.array_equal(grid.axes[name], shared.axes[name])):
                raise InputError(f"about: the models give {name} different values. Give it one list for all.")
            places = dict(zip(grid.axes, np.indices(grid.shape), strict=True))
            groups.append(np.ravel_multi_index([places[name].ravel() for name in names], shared.shape))
        self._members = np.argsort(np.concatenate(groups), kind="stable").reshape(len(shared), -1)
        table = hypotheses.table[:-1]
        self._shape, self._stacked = table.shape[:2], table.reshape(-1, table.shape[2]).T[self._members]

    def weights(self, weights: Floats) -> Floats:
        return weights[self._members].sum(axis=1)

    def lines(self, weights: Floats) -> tuple[Floats, Floats]:
        own = weights[self._members]
        totals = own.sum(axis=1)
        own /= np.where(totals > 0, totals, 1)[:, None]
        return totals, (own[:, None] @ self._stacked).reshape(-1, *self._shape)
