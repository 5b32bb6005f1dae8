"""A posterior over hypotheses, and what each design is expected to teach."""

import numpy as np

from infosurf.adaptive.focus import Focus
from infosurf.adaptive.hypotheses import Hypotheses
from infosurf.study.axes import Floats, Ints
from infosurf.study.criteria import p_log_p
from infosurf.study.posterior import Posterior, log_of, normalise

_NEARLY_SURE, _AT_ONCE = 0.99, 30_000


class Belief:
    """With a `focus`, information and entropy concern its groups, and not each hypothesis."""

    def __init__(self, hypotheses: Hypotheses, focus: Focus | None) -> None:
        self.hypotheses, self.focus, self._posterior = hypotheses, focus, hypotheses.before_trials

    @property
    def weights(self) -> Floats:
        return self._posterior.weights

    def after(self, likelihood: Floats, times: int = 1) -> Posterior | None:
        """What `adopt` takes, or None if no hypothesis allows the response. Nothing is changed."""
        logs = log_of(likelihood)
        return self._posterior.after(logs * times if times > 1 else logs)

    def adopt(self, posterior: Posterior) -> None:
        self._posterior = posterior

    def model_weights(self) -> Floats:
        return np.add.reduceat(self.weights, self.hypotheses.starts[:-1])

    def given_model(self, model: int) -> Floats:
        """The weights of one model's points, scaled to sum to 1, however improbable the model is."""
        return normalise(self._posterior.logs[slice(*self.hypotheses.starts[model : model + 2])])

    def entropy(self) -> float:
        return float(-p_log_p(self.focus.weights(self.weights) if self.focus else self.weights).sum())

    def forecast(self, designs: Ints | None = None) -> tuple[Floats, Floats]:
        """P(response | design), of shape (responses, designs), and the expected gain at each design.

        Only a belief that has `bounds` may be asked about some `designs` alone.
        """
        if self.focus:
            chances, gains = self.by_response()
            return chances, gains.sum(axis=0)
        table = self.hypotheses.table
        if designs is None:
            return self._of_sums(table.reshape(-1, len(self.weights)) @ self.weights)
        return self._of_sums(np.array([table[:, at] @ self.weights for at in designs]).T)

    def bounds(self) -> tuple[Floats, Floats, Floats, Floats] | None:
        """A quick `forecast`, if there is one, and how far at most each chance and each gain is off."""
        if self.focus or not (sketch := self.hypotheses.sketch):
            return None
        chances, gains = self._of_sums(sketch.times(self.weights))
        errors = sketch.errors.reshape(-1, len(gains))
        off = errors[:-1].repeat(1 + self.hypotheses.implied, axis=0)
        slopes = 1 - np.log(np.maximum(chances - off, off).clip(max=1))  # Of p log p, at its steepest.
        return chances, gains, off, errors[-1] + (off * slopes).sum(axis=0)

    def by_response(self) -> tuple[Floats, Floats]:
        """The same chances, and for each response y the part P(y | d) × KL(posterior after y ‖ now)."""
        if self.focus:
            return self._of_groups(*self.focus.lines(self.weights))
        chances = self._complete(self.hypotheses.table[:-1] @ self.weights)
        return chances, np.maximum(self.hypotheses.p_log_p @ self.weights - p_log_p(chances), 0)

    def _of_sums(self, sums: Floats) -> tuple[Floats, Floats]:
        sums = sums.reshape(len(self.hypotheses.table), -1)
        chances = self._complete(np.abs(sums[:-1]))
        return chances, np.maximum(sums[-1] - np.add.reduce(p_log_p(chances)), 0.0)

    def _of_groups(self, weights: Floats, lines: Floats) -> tuple[Floats, Floats]:
        """The gain is Σ_g w_g p_g log(p_g / Σ w p).

        Once a group is nearly sure, its logarithm comes from its gap to the mixture, which keeps its digits.
        """
        if weights.max() < _NEARLY_SURE:
            chances, step = self._complete(np.tensordot(weights, lines, 1)), 1 + _AT_ONCE // lines[0].size
            parts = (slice(start, start + step) for start in range(0, len(lines), step))
            expected = sum(np.tensordot(weights[at], p_log_p(self._complete(lines[at])), 1) for at in parts)
            return chances, np.maximum(expected - p_log_p(chances), 0)
        own, leader, shares = self._complete(lines), weights.argmax(), weights[:, None, None]
        above_zero, chances = np.maximum(own, 1e-300), (shares * own).sum(axis=0)
        logs = np.log(above_zero / np.maximum(chances, 1e-300))
        logs[leader] = -np.log1p((shares * (own - own[leader])).sum(axis=0) / above_zero[leader])
        return chances, np.maximum((shares * own * logs).sum(axis=0), 0)

    def _complete(self, lines: Floats) -> Floats:
        """With the first of two responses, along the last axis but one."""
        return np.concatenate((np.abs(1.0 - lines), lines), axis=-2) if self.hypotheses.implied else lines
