"""Ready-made models and costs. Each is a plain function, as a user's own would be."""

from collections.abc import Callable
from typing import Any

import numpy as np

from infosurf.adaptive.responses import Chance
from infosurf.study.axes import Floats


def logistic(x: Floats) -> Floats:
    """1 / (1 + exp(-x)), without overflow. An experiment reads 1 minus it just as closely."""
    odds_against = np.exp(np.clip(-x, -700, 700))
    chance = 1 / (1 + odds_against)
    return Chance.of(chance, odds_against * chance)


def psychometric(
    stimulus: Floats, threshold: Floats, slope: Floats, guess_rate: Any = 0.0, lapse_rate: Any = 0.0
) -> Floats:
    """The chance of a correct answer."""
    seen = logistic(slope * (stimulus - threshold))
    return _between(guess_rate, lapse_rate, seen, seen.rest if isinstance(seen, Chance) else 1 - seen)


def weibull(
    stimulus: Floats, threshold: Floats, slope: Any = 3.5, guess_rate: Any = 0.5, lapse_rate: Any = 0.02
) -> Floats:
    """The chance of a correct answer, with stimulus and threshold in decibels, as in QUEST+ (Watson 2017)."""
    hazard = 10 ** np.minimum(slope * (stimulus - threshold) / 20, 2.8)  # Beyond that, exp would underflow.
    return _between(guess_rate, lapse_rate, -np.expm1(-hazard), np.exp(-hazard))


def normal(stimulus: Floats, mean: Floats, sd: Floats, lapse_rate: Any = 0.0) -> Floats:
    """The chance of saying "more": a normal distribution function, with lapses at both ends, as in QUEST+."""
    from scipy.special import ndtr

    scores = np.clip((stimulus - mean) / sd, -37, 37)
    return _between(lapse_rate, lapse_rate, ndtr(scores), ndtr(-scores))


def contrast_sensitivity(
    contrast: Floats,
    spatial_frequency: Floats,
    min_threshold: Floats,
    c0: Floats,
    cf: Floats,
    temporal_frequency: Any = 0.0,
    cw: Any = 0.0,
    slope: Any = 3.0,
    guess_rate: Any = 0.5,
    lapse_rate: Any = 0.01,
) -> Floats:
    """QUEST+'s `weibull` of the contrast, whose threshold in decibels rises in line with each frequency."""
    threshold = np.maximum(min_threshold, c0 + cf * spatial_frequency + cw * temporal_frequency)
    return weibull(contrast, threshold, slope, guess_rate, lapse_rate)


def _between(guess_rate: Any, lapse_rate: Any, seen: Any, missed: Any) -> Floats:
    span = 1 - guess_rate - lapse_rate
    return Chance.of(guess_rate + span * seen, lapse_rate + span * missed)


def offer_acceptance(offer: Floats, median: Floats, slope: Floats) -> Floats:
    """The chance of accepting: logistic in the logarithm of the offer, and a half at `median`."""
    return logistic(slope * np.log(offer / median))


def monotone_curves(
    low: float, high: float, count: int, knots: int = 8, seed: int = 0
) -> Callable[..., Floats]:
    """A free-form family of rising acceptance curves, whose parameter `curve` runs from 0 to count - 1.

    Each is piecewise linear in the logarithm of the offer, with random steps between `low` and `high`.

    >>> model = monotone_curves(10, 4000, count=500)
    >>> bool(model(offer=np.array(50), curve=np.array(7)) <= model(offer=np.array(900), curve=np.array(7)))
    True
    """
    heights = np.random.default_rng(seed).dirichlet(np.full(knots + 1, 0.5), count).cumsum(axis=1)[:, :-1]

    def monotone_acceptance(offer: Floats, curve: Floats) -> Floats:
        place = np.interp(np.log(offer), np.log([low, high]), [0, knots - 1])
        left, which = np.minimum(place.astype(int), knots - 2), curve.astype(int)
        return heights[which, left] + (place - left) * (heights[which, left + 1] - heights[which, left])

    return monotone_acceptance


def hyperbolic(sooner: Floats, later: Floats, delay: Floats, rate: Floats, sensitivity: Floats) -> Floats:
    """The chance of waiting `delay` for the `later` amount, rather than taking the `sooner` one now."""
    return logistic(sensitivity * (later / (1 + rate * delay) - sooner))


def exponential(sooner: Floats, later: Floats, delay: Floats, rate: Floats, sensitivity: Floats) -> Floats:
    """As `hyperbolic`, with exponential discounting."""
    return logistic(sensitivity * (later * np.exp(-rate * delay) - sooner))


def risky_choice(
    sure: Floats, prize: Floats, chance: Floats, curvature: Floats, sensitivity: Floats
) -> Floats:
    """The chance of taking a gamble for `prize` over a `sure` amount, with utility x ** curvature."""
    return logistic(sensitivity * (prize * chance ** (1 / curvature) - sure))


def paid_if_accepted(offer: Floats, response: int, fee: float = 10.0) -> Floats:
    """A cost: each trial takes a fee, and an accepted offer is paid on top."""
    return fee + offer * response


_OF_PERCEPTION = (psychometric, weibull, normal, contrast_sensitivity)
MODELS = {f.__name__: f for f in (*_OF_PERCEPTION, offer_acceptance, hyperbolic, exponential, risky_choice)}
COSTS = {paid_if_accepted.__name__: paid_if_accepted}
