"""The responses of an adaptive experiment, and what a model's single probability says of them."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from infosurf.errors import InputError, ModelError
from infosurf.study.axes import Floats

_CODES = {"1": 1, "1.0": 1, "True": 1, "0": 0, "0.0": 0, "False": 0, "-1": 0, "-1.0": 0}


class Responses(NamedTuple):
    """`one` is the place of the response whose probability a model may return alone, if that is known."""

    labels: tuple[Hashable, ...]
    one: int | None

    @classmethod
    def parse(cls, given: Any) -> "Responses":
        """A list; or, for two responses, a dict from each to 1 or 0.

        >>> Responses.parse([1, 0]).one, Responses.parse({"no": 0, "yes": 1}).one, Responses.parse([1, 2]).one
        (0, 1, None)
        """
        labels = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else ()
        hashable = all(isinstance(label, Hashable) for label in labels)
        # Saved trials hold a response as text, so no two may read alike.
        if not hashable or min(len({*labels}), len({*map(str, labels)})) < max(2, len(labels)):
            raise InputError("responses: list at least two numbers or names, each once.")
        codes = [_CODES.get(str(code)) for code in (given.values() if isinstance(given, Mapping) else labels)]
        if codes in ([0, 1], [1, 0]):
            return cls(labels, codes.index(1))
        if isinstance(given, Mapping):
            raise InputError('responses: code one as 1 and the other as 0, as {"correct": 1, "wrong": 0}.')
        return cls(labels, None)

    def by_label(self, answer: Any) -> Any:
        """A model's answer as a dict from response to probability."""
        if isinstance(answer, Mapping) or len(self.labels) > 2:
            return answer
        if self.one is None:
            first, second = self.labels
            raise ModelError(
                f"it returns one probability, but which of `responses` is that of? Say so, as responses = "
                f"{ ({first: 1, second: 0})!r} if it is that of {first!r}; or return a dict by response."
            )
        known = {self.labels[self.one]: answer}
        rest = answer.rest if isinstance(answer, Chance) else None
        if rest is not None and np.abs(answer + rest - 1).max() < 1e-14:  # It was not edited in place.
            known[self.labels[1 - self.one]] = rest
        return known


class Chance(np.ndarray):
    """An array of probabilities that also holds `rest`, 1 minus each, which near 1 no subtraction can give.

    Whatever is computed from it has no `rest`.
    """

    rest: Floats | None = None

    @classmethod
    def of(cls, chance: Any, rest: Any) -> Any:
        if type(chance) is not np.ndarray:
            return chance
        both = chance.view(cls)
        both.rest = rest
        return both

    def __array_wrap__(self, array: np.ndarray, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array
