"""Calling a user's model, and turning what it returns into checked probabilities."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from infosurf.errors import ModelError
from infosurf.study.axes import Floats
from infosurf.study.functions import NamedCall

_SLACK = 1e-9
_ROUNDING_OF_A_SUM = 1e-13
"""How far from 1 a sum may fall by rounding alone: exp(x - logsumexp(x)) is off by 1e-16 × x."""


def answer_of(model: NamedCall, arguments: Mapping[str, Any], parameters: Mapping[str, Floats]) -> Any:
    """What a model returns. Among its `arguments` are the `parameters`, as arrays."""
    try:
        with np.errstate(all="ignore"):  # NaN is reported later, with the point that gave it.
            return model(arguments)
    except Exception as error:
        spans = ", ".join(f"{name} from {v.min():g} to {v.max():g}" for name, v in parameters.items())
        raise ModelError(
            f"it raised {error!r}{spans and ' with '}{spans}. "
            "Parameters arrive as NumPy arrays, so test them with np.where, not `if`."
        ) from error


def as_rows(
    answer: Any, labels: Sequence[Hashable], shape: tuple[int, ...], at: Callable[[int], str]
) -> Floats:
    """Shape (labels, points), from a dict of probabilities that broadcast to `shape`.

    One label may be left out. It takes the rest, unless that is only rounding error. Several may
    be left out if there is no rest. `at` describes a flat point, for messages.

    >>> as_rows({"a": 0.7, "b": 0.2, "c": 0.1}, "abcd", (), str).ravel().tolist()
    [0.7, 0.2, 0.1, 0.0]
    """
    if not isinstance(answer, Mapping) or not answer and len(labels) > 1 or answer.keys() - labels:
        found = f"the keys {_some(answer)}" if isinstance(answer, Mapping) else f"a {type(answer).__name__}"
        raise ModelError(
            f"it returned {found}. Return a dict of probabilities, with keys from {_some(labels)}."
        )
    rows = np.empty((len(labels), *shape))
    try:
        for position, label in enumerate(labels):
            rows[position] = answer.get(label, 0)
    except (TypeError, ValueError) as error:
        raise ModelError(f"its probabilities do not fit its arguments, of shape {shape}: {error}.") from error
    rows = rows.reshape(len(labels), -1)
    is_single = any(getattr(value, "dtype", None) == np.float32 for value in answer.values())
    rest, rounding = 1 - np.add.reduce(rows), rounding_of(len(answer), is_single)
    if len(answer) == len(labels) - 1:
        left_out = next(position for position, label in enumerate(labels) if label not in answer)
        rows[left_out], rest = np.where(np.abs(rest) <= rounding, 0, rest), np.zeros(1)
    lowest, slack = rows.min(), max(_SLACK, rounding)
    if not (lowest >= -slack and rest.min() >= -slack and rest.max() <= slack):
        point = int(np.argmin((rows.min(axis=0) >= -slack) & (np.abs(rest) <= slack)))
        given = {k: p for k, p in zip(labels, rows[:, point].tolist(), strict=True) if p or len(labels) < 8}
        raise ModelError(
            f"at {at(point)}: it gave {given}. Probabilities must be numbers from 0 to 1 that sum to 1."
        )
    if lowest < 0:
        rows = rows.clip(0, 1)
    return rows / rows.sum(axis=0) if rounding > _SLACK else rows


def _some(labels: Iterable[Hashable]) -> str:
    listed = list(labels)
    return str(listed) if len(listed) < 13 else f"{str(listed[:8])[:-1]}, ..., {listed[-1]!r}]"


def rounding_of(count: int, is_single: bool = False) -> float:
    """The largest 1 - Σ of so many probabilities, in double or single precision, that may stand for 0."""
    error = 2 * count * (2.0**-23 if is_single else 2.0**-52)
    return max(error, _ROUNDING_OF_A_SUM) if count > 1 else error
