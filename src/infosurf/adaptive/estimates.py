"""What some trials say of one model's parameters."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from infosurf.adaptive.cells import Cells, joined
from infosurf.adaptive.hypotheses import Hypotheses
from infosurf.adaptive.saving import Trial
from infosurf.study.axes import Floats
from infosurf.study.posterior import log_of, normalise, summary
from infosurf.study.prior import Prior

_ZOOMS, _TAIL = 6, 1e-6
_EDGE_ODDS = 10


class Estimates:
    """`weights` are the posterior's on the model's own grid.

    Where that is narrow beside the cells of continuous priors, it is worked out again on finer ones.
    """

    def __init__(self, hypotheses: Hypotheses, model: str, weights: Floats, trials: Sequence[Trial]) -> None:
        self._hypotheses, self._model, self._trials = hypotheses, model, list(trials)
        self._prior = hypotheses.priors[model]
        self._coarse = Prior(self._prior.grid, weights.reshape(self._prior.grid.shape))
        self.names = list(self._prior.grid.axes)

    @property
    def posterior(self) -> Prior:
        return self._fine[0]

    def summary(self, name: str) -> dict[str, float]:
        posterior, cells = self._fine
        found = summary(posterior, name)
        if name in cells:
            below = np.append(0, posterior.marginal(name).cumsum())
            found["low"], found["high"] = np.interp([0.025, 0.975], below, cells[name].edges).tolist()
        return found

    def mode(self) -> dict[str, float]:
        return self.posterior.grid[int(self.posterior.weights.argmax())]

    def edge(self, name: str) -> str | None:
        """A sentence, if an end of the axis is the likeliest value, and its odds have risen tenfold."""
        values = self._prior.grid.axes[name]
        now = self._coarse.marginal(name)
        before = self._prior.marginal(name)
        at = now.argmax()
        if len(values) < 3 or values.min() < values[at] < values.max():
            return None
        if now[at] * (1 - before[at]) <= _EDGE_ODDS * before[at] * (1 - now[at]) or before[at] == 1:
            return None
        return (
            f"the posterior of {name} sits on the edge of its grid, with {now[at]:.1%} at {values[at]:.6g}. "
            "If the truth can lie beyond, the estimate and its interval are wrong. Widen the prior."
        )

    def caution(self, name: str) -> str | None:
        """That on its `edge`, or else one on listed values that are too far apart."""
        if (edge := self.edge(name)) or name in self._fine[1] or self._prior.marginal(name).max() >= 0.5:
            return edge
        own = self.summary(name)
        sentence = f"one value of {name} holds all of its interval. If the truth can lie between, list more."
        return sentence if own["low"] == own["high"] else None

    @cached_property
    def _fine(self) -> tuple[Prior, dict[str, Cells]]:
        posterior, (listed, cells) = self._coarse, self._hypotheses.cut[self._model]
        for _ in range(_ZOOMS):
            finer = {name: _around(own, posterior.marginal(name)) for name, own in cells.items()}
            if all(own is cells[name] for name, own in finer.items()):
                break
            prior = joined(listed, finer)
            logs = log_of(prior.weights.ravel()) + self._log_likelihood(prior)
            if not np.isfinite(logs).any():
                break
            posterior, cells = Prior(prior.grid, normalise(logs).reshape(prior.grid.shape)), finer
        return posterior, cells

    def _log_likelihood(self, prior: Prior) -> Floats:
        logs, designs = np.zeros(len(prior.grid)), self._hypotheses.designs
        for (design, response), times in Counter(own[:2] for own in self._trials).items():
            point = [*designs[design].values()] if isinstance(design, int) else design
            logs += times * log_of(
                self._hypotheses.evaluate(self._model, np.array([point]), prior)[response, 0]
            )
        return logs


def _around(cells: Cells, weights: Floats) -> Cells:
    """As many cells over just the part that has weight, if that is small and spans only a few."""
    places, below = np.arange(len(weights)), weights.cumsum()
    first, last = np.searchsorted(below, [_TAIL, 1 - _TAIL]).tolist()
    first, last = max(first - 1, 0), min(last + 2, len(weights))
    variance = weights @ np.square(places - weights @ places)
    if variance > 4 or last - first > 0.7 * len(weights):
        return cells
    return Cells.between(cells.distribution, cells.edges[first], cells.edges[last], len(weights))
