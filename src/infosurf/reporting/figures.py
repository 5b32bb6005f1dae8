"""Figures in one style, made without pyplot so that a notebook's own state is left alone."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from infosurf.study.axes import Floats

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
"""Okabe and Ito's colours, which stay distinct under colour blindness."""


def new_figure(width: float = 6.4, height: float = 4.4) -> Figure:
    """An empty figure, in inches."""
    return Figure(figsize=(width, height), layout="constrained")


def with_legend(figure: Figure) -> Figure:
    """With each label of its axes once, below them, if there are several."""
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    named = {label: mark for own in pairs for mark, label in own}
    if len(named) > 1:
        figure.legend(named.values(), named, loc="outside lower center", ncols=4, frameon=False)
    return figure


def png(figure: Figure, dpi: int = 130) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=dpi, pil_kwargs={"compress_level": 3})
    return image.getvalue()


def plain(text: str) -> str:
    """Users' text for a label: a dollar sign must not start mathematics."""
    return text.replace("$", r"\$")


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def staircase(x: ArrayLike, y: ArrayLike, at: Floats) -> Floats:
    """The last y whose x is at most each of `at`; NaN before the first."""
    return np.append(np.nan, y)[np.searchsorted(x, at, side="right")]


def band(axes: Axes, x: Floats, curves: Floats, shade: str, label: str) -> None:
    """The median of some curves with their middle 80%, wherever all of them have a value."""
    low, middle, high = (
        np.quantile(curves, [0.1, 0.5, 0.9], axis=0) if len(curves) else np.full((3, len(x)), np.nan)
    )
    axes.fill_between(x, low, high, color=shade, alpha=0.18, linewidth=0)
    axes.plot(x, middle, color=shade, label=label)
