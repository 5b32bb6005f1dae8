"""A prior from weights over several axes at once."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from infosurf.errors import InputError
from infosurf.study.axes import Axis, Floats, parse_weights
from infosurf.study.labels import by_label
from infosurf.study.prior import Prior


def joint_prior(given: Any, axes: Mapping[str, Axis], listed: Iterable[str]) -> Prior:
    """Weights with labels follow those. Axes that they do not span stay independent of the others.

    A plain array spans all axes, in their own order or in that in which its author `listed` them. It is
    refused unless its shape, or its symmetry, leaves one meaning.
    """
    known = [name for name in dict.fromkeys(listed) if name in axes]
    in_turn = iter(known)
    orders = [list(axes), [next(in_turn) if name in known else name for name in axes]]
    independent = Prior.independent(axes)
    spanned, weights = by_label(given, independent.grid.axes) or (
        list(axes),
        _by_position(given, axes, orders),
    )
    if twice := [name for name in spanned if np.ptp(axes[name].weights)]:
        raise InputError(f"{twice[0]} also has weights of its own. Keep one or the other.")
    shape = [len(axis) if name in spanned else 1 for name, axis in axes.items()]
    weights = parse_weights(weights.ravel(), weights.size).reshape(shape)
    if len(spanned) < len(axes):
        weights = weights * independent.weights * weights.size
    return Prior(independent.grid, weights)


def _by_position(given: Any, axes: Mapping[str, Axis], orders: Sequence[Sequence[str]]) -> Floats:
    try:
        array = np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise InputError("give an array of numbers, with rows of equal length.") from error
    shapes = [tuple(len(axes[name]) for name in order) for order in orders]
    meanings = [
        array.reshape(shape).transpose([list(order).index(name) for name in axes])
        for order, shape in zip(orders, shapes, strict=True)
        if array.squeeze().shape in (np.empty(shape, bool).squeeze().shape, (np.prod(shape),))
    ]
    if not meanings:
        raise InputError(
            f"its shape is {array.shape}. Give one of {shapes[0]}, along {', '.join(orders[0])}."
        )
    if not all(np.array_equal(meanings[0], other, equal_nan=True) for other in meanings):
        raise InputError(
            f"its shape {array.shape} may run along {', '.join(orders[0])} or along {', '.join(orders[-1])}. "
            f"List the axes, and lay out the array, in the order {', '.join(orders[0])}; or give a DataArray."
        )
    return meanings[0]
