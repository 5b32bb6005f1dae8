"""What a user's function returns, turned into checked probabilities."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from infosurf.errors import ModelError
from infosurf.study.axes import Floats

_SLACK = 1e-9


def as_rows(
    answer: Any, labels: Sequence[Hashable], shape: tuple[int, ...], at: Callable[[int], str]
) -> Floats:
    """Shape (labels, points), from a dict of probabilities that broadcast to `shape`.

    One label may be left out, and takes the rest. `at` describes a flat point, for messages.
    """
    if not isinstance(answer, Mapping) or answer.keys() - labels or len(answer) < len(labels) - 1:
        found = f"the keys {list(answer)}" if isinstance(answer, Mapping) else f"a {type(answer).__name__}"
        raise ModelError(
            f"it returned {found}. Return a dict of probabilities, for all of {list(labels)} or all but one."
        )
    rows = np.empty((len(labels), *shape))
    try:
        for position, label in enumerate(labels):
            rows[position] = answer.get(label, 0)
    except (TypeError, ValueError) as error:
        raise ModelError(f"its probabilities do not fit its arguments, of shape {shape}: {error}.") from error
    rows = rows.reshape(len(labels), -1)
    rest = 1 - rows.sum(axis=0)
    for position in (position for position, label in enumerate(labels) if label not in answer):
        rows[position], rest = rest, np.zeros(1)
    lowest = rows.min()
    if not (lowest >= -_SLACK and rest.min() >= -_SLACK and rest.max() <= _SLACK):
        point = int(np.argmin((rows.min(axis=0) >= -_SLACK) & (np.abs(rest) <= _SLACK)))
        given = dict(zip(labels, rows[:, point].tolist(), strict=True))
        raise ModelError(
            f"at {at(point)}: it gave {given}. Probabilities must be numbers from 0 to 1 that sum to 1."
        )
    return rows.clip(0, 1) if lowest < 0 else rows
