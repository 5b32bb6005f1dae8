"""A posterior over hypotheses, and what each design is expected to teach."""

import numpy as np

from infosurf.adaptive.hypotheses import Hypotheses
from infosurf.study.axes import Floats
from infosurf.study.criteria import p_log_p
from infosurf.study.posterior import Posterior, log_of, normalise

_NEGLIGIBLE = 1e-17
"""Hypotheses that together weigh less than this cannot change a sum of doubles."""
_WORTH_SKIPPING = 200_000


class Belief:
    """With `about_models`, information and entropy concern which model is true, not its parameters."""

    def __init__(self, hypotheses: Hypotheses, about_models: bool) -> None:
        self.hypotheses, self.about_models = hypotheses, about_models
        self.weights = hypotheses.weights
        self._posterior = Posterior(log_of(self.weights), self.weights)
        self._shortlist: tuple[np.ndarray, Floats] | None = None

    def after(self, design: int, response: int, times: int = 1) -> Posterior | None:
        """What `adopt` takes, or None if no hypothesis allows the response. Nothing is changed."""
        logs = log_of(self.hypotheses.likelihood(design, response))
        return self._posterior.after(logs * times if times > 1 else logs)

    def adopt(self, posterior: Posterior) -> None:
        self._posterior, self.weights = posterior, posterior.weights

    def model_weights(self) -> Floats:
        return np.add.reduceat(self.weights, self.hypotheses.starts[:-1])

    def given_model(self, model: int) -> Floats:
        """The weights of one model's points, scaled to sum to 1, however improbable the model is."""
        return normalise(self._posterior.logs[slice(*self.hypotheses.starts[model : model + 2])])

    def entropy(self) -> float:
        return float(-p_log_p(self.model_weights() if self.about_models else self.weights).sum())

    def forecast(self, by_response: bool = False) -> tuple[Floats, Floats]:
        """P(response | design), of shape (responses, designs), and the expected gain at each design.

        `by_response` leaves the gain as P(y | d) × KL(posterior after y ‖ now), for each response y.
        """
        table = self.hypotheses.table
        if self.about_models:
            chances, gains = self._about_models()
            return chances, gains if by_response else gains.sum(axis=0)
        if by_response:
            chances, expected = (
                self._complete(table[:-1] @ self.weights),
                self.hypotheses.p_log_p @ self.weights,
            )
        else:
            sums = self._times_weights().reshape(len(table), -1)
            chances = self._complete(sums[:-1])
            return chances, np.maximum(sums[-1] - np.add.reduce(p_log_p(chances)), 0.0)
        gains = np.maximum(expected - p_log_p(chances), 0)
        return chances, gains if by_response else gains.sum(axis=0)

    def _about_models(self) -> tuple[Floats, Floats]:
        """The gain is Σ_m w_m p_m log(p_m / Σ w p).

        The leading model's logarithm comes from its gap to the mixture, which keeps its digits however
        sure that model has become.
        """
        table, ends, weights = self.hypotheses.table, self.hypotheses.starts, self.model_weights()
        live = [(w, slice(*ends[m : m + 2])) for m, w in enumerate(weights) if w > 0]
        own = np.array([self._complete(table[:-1, :, part] @ (self.weights[part] / w)) for w, part in live])
        weights, above_zero = weights[weights > 0], np.maximum(own, 1e-300)
        leader, shares = weights.argmax(), weights[:, None, None]
        chances = (shares * own).sum(axis=0)
        logs = np.log(above_zero / np.maximum(chances, 1e-300))
        logs[leader] = -np.log1p((shares * (own - own[leader])).sum(axis=0) / above_zero[leader])
        return chances, np.maximum((shares * own * logs).sum(axis=0), 0)

    def _complete(self, lines: Floats) -> Floats:
        return np.concatenate((np.abs(1.0 - lines), lines)) if self.hypotheses.implied else lines

    def _times_weights(self) -> Floats:
        """table @ weights. Reading the table takes all the time, so skip what has become negligible."""
        table = self.hypotheses.table.reshape(-1, len(self.weights))
        if table.size < _WORTH_SKIPPING:
            return table @ self.weights
        matters = self.weights > _NEGLIGIBLE / len(self.weights)
        count, held = np.count_nonzero(matters), self._shortlist
        if held and np.count_nonzero(matters[held[0]]) < count:
            held = None
        # A new shortlist takes in a wide margin, so that it lasts for many trials.
        if 3 * count < (len(held[0]) if held else len(matters)):
            listed = np.flatnonzero(self.weights > 1e-8 * _NEGLIGIBLE / len(self.weights))
            if 2 * len(listed) < (len(held[0]) if held else len(matters)):
                held = listed, table.take(listed, axis=1)
        self._shortlist = held
        return held[1] @ self.weights[held[0]] if held else table @ self.weights
