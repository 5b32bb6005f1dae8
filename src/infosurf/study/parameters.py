"""How one parameter is drawn: for each study, session or player, from a list or a distribution."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from infosurf.errors import InputError, located, match_keys, match_name
from infosurf.study.axes import Axis, Floats, Quantity, parse_axis, parse_number

LEVELS = ("study", "session", "player")
STUDY, SESSION, PLAYER = range(3)
_SETTINGS = {
    "uniform": ("from", "to"),
    "normal": ("mean", "sd"),
    "lognormal": ("median", "sigma"),
    "beta": ("a", "b"),
}
_POSITIVE = ("sd", "median", "sigma", "a", "b")
FAR_SCORE = 8.0
"""Beyond this, a normal score's quantile cannot be told from 1."""
Range = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Distribution:
    """Each of `settings` is a number, or the name of another parameter."""

    kind: str
    settings: Mapping[str, float | str]

    @property
    def parents(self) -> list[str]:
        return [value for value in self.settings.values() if isinstance(value, str)]

    def at(self, scores: Floats, known: Mapping[str, Floats]) -> Floats:
        """The values that have the quantiles of these standard normal `scores`, given its parents' values."""
        from scipy import special

        first, second = (
            known[value] if isinstance(value, str) else value for value in self.settings.values()
        )
        if self.kind == "uniform":
            return first + (second - first) * special.ndtr(np.clip(scores, -FAR_SCORE, FAR_SCORE))
        if self.kind == "normal":
            return first + second * scores
        if self.kind == "lognormal":
            return first * np.exp(second * scores)
        if self.parents:
            return special.betaincinv(first, second, special.ndtr(scores))
        return special.expit(np.interp(scores, *_beta_log_odds(float(first), float(second))))

    def scores_of(self, values: Floats) -> Floats:
        """The inverse of `at`, for a distribution without parents."""
        from scipy import special

        first, second = map(float, self.settings.values())
        if self.kind == "normal":
            return (values - first) / second
        if self.kind == "lognormal":
            return np.log(values / first) / second
        is_beta = self.kind == "beta"
        chances = special.betainc(first, second, values) if is_beta else (values - first) / (second - first)
        return special.ndtri(chances).clip(-FAR_SCORE, FAR_SCORE)

    def reach(self, parents: Mapping[str, "Parameter"]) -> Range:
        """The ends of its values, which it never quite takes. Settings that cannot be are refused."""
        for key, value in self.settings.items():
            low = parents[value].reach(parents)[0] if isinstance(value, str) else value
            attained = not isinstance(value, str) or parents[value].axis is not None
            if key in _POSITIVE and (low < 0 or (low == 0 and attained)):
                raise InputError(
                    f"`{key}` must be above 0, but {value} {'is' if low == value else 'may be'} not."
                )
        if self.kind != "uniform":
            return {"normal": (-math.inf, math.inf), "lognormal": (0, math.inf), "beta": (0, 1)}[self.kind]
        start, stop = (
            parents[v].reach(parents) if isinstance(v, str) else (v, v) for v in self.settings.values()
        )
        if start[1] > stop[0] or start[0] == stop[1]:
            raise InputError("`from` must be below `to`.")
        return start[0], stop[1]


@dataclass(frozen=True, eq=False)
class Parameter:
    """It has either an `axis` or a `distribution`. A value is drawn once for each unit of its `level`."""

    name: str
    level: int
    axis: Axis | None = None
    distribution: Distribution | None = None

    @classmethod
    def parse(cls, name: str, given: Any, quantity: Quantity | None = None) -> "Parameter":
        """An axis, or a table with a `distribution` and its settings. Either table may have `per`.

        >>> Parameter.parse("rate", {"distribution": "beta", "a": 2, "b": "3/2", "per": "player"}).as_table()
        {'distribution': 'beta', 'a': 2.0, 'b': 1.5, 'per': 'player'}
        """
        if not isinstance(given, Mapping):
            return cls(name, STUDY, parse_axis(given, quantity))
        known = ["per", "distribution", "values", "weights", "points", "scale"]
        keys = match_keys(given, [*known, *(key for keys in _SETTINGS.values() for key in keys)], "key")
        level = LEVELS.index(match_name(keys.pop("per", "study"), LEVELS, "per"))
        if "distribution" not in keys:
            return cls(name, level, parse_axis(keys, quantity))
        kind = match_name(keys.pop("distribution"), _SETTINGS, "distribution")
        if set(keys) != set(_SETTINGS[kind]):
            raise InputError(f"a {kind} distribution takes just `{'` and `'.join(_SETTINGS[kind])}`.")
        return cls(
            name, level, None, Distribution(kind, {key: _setting(key, keys[key]) for key in _SETTINGS[kind]})
        )

    @property
    def parents(self) -> list[str]:
        return self.distribution.parents if self.distribution else []

    def reach(self, parents: Mapping[str, "Parameter"]) -> Range:
        if self.distribution:
            return self.distribution.reach(parents)
        assert self.axis is not None
        return float(self.axis.values.min()), float(self.axis.values.max())

    def check(self, quantity: Quantity, parents: Mapping[str, "Parameter"]) -> None:
        """Refuse a distribution that has values which the parameter may not take."""
        if late := [name for name in self.parents if parents[name].level >= self.level]:
            raise InputError(
                f"it takes a setting from {late[0]}, which must then be drawn less often than it is. "
                f'Give {self.name} `per = "player"` or "session", and leave {late[0]} to the study.'
            )
        low, high = self.reach(parents)
        if self.distribution and quantity.whole:
            raise InputError("it takes whole numbers only. List its values.")
        if low < quantity.low or high > quantity.high:
            raise InputError(
                f"its distribution runs from {low:g} to {high:g}, but it must lie from {quantity.low:g} to "
                f"{quantity.high:g}. Use a uniform, beta or lognormal one that stays inside."
            )

    def as_table(self) -> dict[str, Any]:
        """What `parse` reads."""
        if self.distribution:
            table = {"distribution": self.distribution.kind, **self.distribution.settings}
        else:
            assert self.axis is not None
            table = {"values": self.axis.values.tolist(), "weights": self.axis.weights.tolist()}
        return table | ({"per": LEVELS[self.level]} if self.level else {})


def _setting(key: str, given: Any) -> float | str:
    with located(key):
        return given if isinstance(given, str) and given.isidentifier() else parse_number(given)


@lru_cache(maxsize=16)
def _beta_log_odds(a: float, b: float) -> tuple[Floats, Floats]:
    """Normal scores, and the log odds of the values there. Interpolating is far faster than solving."""
    from scipy import special

    scores = np.linspace(-9, 9, 16_385)
    below = special.betaincinv(a, b, special.ndtr(scores))
    above = special.betaincinv(b, a, special.ndtr(-scores))
    below, above = np.where(below < 0.5, below, 1 - above), np.where(below < 0.5, 1 - below, above)
    return scores, np.log(below.clip(1e-300)) - np.log(above.clip(1e-300))
