"""A design axis that runs from one value to another without a list of points."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from infosurf.errors import InputError, match_keys, match_name
from infosurf.study.axes import Floats, Quantity, parse_number

_DIGITS = 4


@dataclass(frozen=True)
class Range:
    """With a `step`, it has only `low` and the values that many steps above it."""

    low: float
    high: float
    step: float = 0.0
    is_log: bool = False

    @staticmethod
    def is_meant(given: Any) -> bool:
        keys = {str(key).strip().casefold() for key in given} if isinstance(given, Mapping) else set()
        return bool(keys & {"from", "to"}) and not keys & {"points", "values"}

    @classmethod
    def parse(cls, given: Mapping[str, Any], quantity: Quantity) -> "Range":
        """A range of whole numbers has the step 1, unless it has another.

        >>> Range.parse({"from": 1, "to": 2.1, "step": "1/4"}, Quantity()).values().tolist()
        [1.0, 1.25, 1.5, 1.75, 2.0]
        """
        keys = match_keys(given, ["from", "to", "step", "scale", "points"], "key")
        if not {"from", "to"} <= keys.keys():
            raise InputError("a range needs both `from` and `to`.")
        low, high = sorted([parse_number(keys["from"]), parse_number(keys["to"])])
        step = parse_number(keys.get("step", int(quantity.whole)))
        is_log = match_name(keys.get("scale", "linear"), ["linear", "log"], "scale") == "log"
        if step < 0 or (step == 0 and "step" in keys) or (quantity.whole and step % 1):
            raise InputError(f"step = {step:g} will not do. Use a {'whole ' * quantity.whole}number above 0.")
        if is_log and low <= 0:
            raise InputError("a log scale needs `from` and `to` above 0.")
        if step:
            high = round(low + step * math.floor((high - low) / step + 1e-9), 12)
        quantity.check(np.array([low, high]))
        return cls(low, high, step, is_log)

    @property
    def count(self) -> float:
        """Of its values."""
        if self.step:
            return round((self.high - self.low) / self.step) + 1
        return 1 if self.low == self.high else math.inf

    def values(self, most: float = math.inf) -> Floats:
        """All of them, or a spread of at `most` so many."""
        if self.count <= most:
            return (self.low + self.step * np.arange(self.count)).round(12)
        return np.unique(self.at(np.linspace(0, 1, int(most))))

    def at(self, shares: Floats) -> Floats:
        """The values that lie these shares of the way along it, with no more digits than anyone could use.

        >>> Range(0, 1).at(np.array([1 / 3])), Range(1e-6, 1, is_log=True).at(np.array([0.1]))
        (array([0.3333]), array([3.9811e-06]))
        """
        span = self.high - self.low
        values = self.low * (self.high / self.low) ** shares if self.is_log else self.low + span * shares
        if self.step:
            values = (self.low + self.step * np.rint((values - self.low) / self.step)).round(12)
        elif span:
            scale = 10 ** (_DIGITS - np.floor(np.log10(np.minimum(values, span) if self.is_log else span)))
            values = np.rint(values * scale) / scale
        return np.select([shares <= 0, shares >= 1], [self.low, self.high], values.clip(self.low, self.high))

    def shares(self, values: Floats) -> Floats:
        """The inverse of `at`."""
        if self.is_log:
            return np.log(values / self.low) / math.log(self.high / self.low)
        return (values - self.low) / (self.high - self.low)

    def as_table(self) -> dict[str, Any]:
        more = {"step": self.step, "scale": self.is_log and "log"}
        return {"from": self.low, "to": self.high} | {key: value for key, value in more.items() if value}
