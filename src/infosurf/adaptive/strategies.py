"""What each strategy maximises, and the design at which it does."""

import numpy as np

from infosurf.adaptive.belief import Belief
from infosurf.study.axes import Floats, Ints

_TIE = 1 - 1e-11
"""Scores this close differ by rounding. The first such design is taken, however the sums were ordered."""


def scores_of(belief: Belief, strategy: str, costs: Floats, designs: Ints | None = None) -> Floats:
    """For any strategy but "random". `costs` has shape (responses, designs)."""
    if strategy == "expected_ratio":
        return (belief.by_response()[1] / costs).sum(axis=0)
    chances, gains = belief.forecast(designs)
    if strategy == "information":
        return gains
    return gains / (chances * (costs if designs is None else costs[:, designs])).sum(axis=0)


def best_of(scores: Floats, is_open: np.ndarray | bool) -> int:
    scores = np.where(is_open, scores, -1)
    return int((scores >= _TIE * scores.item(scores.argmax())).argmax())


def best_design(belief: Belief, strategy: str, costs: Floats, is_open: np.ndarray) -> int:
    """Just that of `scores_of`, but computed only where a quick forecast leaves a design any chance."""
    if strategy != "expected_ratio" and (bounds := belief.bounds()):
        chances, gains, chances_off, gains_off = bounds
        upper, lower = gains + gains_off, (gains - gains_off).clip(0)
        if strategy == "information_per_cost":
            cost, cost_off = (chances * costs).sum(axis=0), (chances_off * costs).sum(axis=0)
            upper, lower = upper / np.maximum(cost - cost_off, costs.min(axis=0)), lower / (cost + cost_off)
        contenders = np.flatnonzero(is_open & (upper >= _TIE * lower[is_open].max()))
        if 2 * len(contenders) < len(is_open):
            return int(contenders[best_of(scores_of(belief, strategy, costs, contenders), True)])
    return best_of(scores_of(belief, strategy, costs), is_open)
