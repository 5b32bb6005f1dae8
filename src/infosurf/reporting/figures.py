"""Figures in one style, made without pyplot so that a notebook's own state is left alone."""

import io

from matplotlib.figure import Figure

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
"""Okabe and Ito's colours, which stay distinct under colour blindness."""


def new_figure(width: float = 6.4, height: float = 4.4) -> Figure:
    """An empty figure, in inches."""
    return Figure(figsize=(width, height), layout="constrained")


def png(figure: Figure, dpi: int = 130) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=dpi, pil_kwargs={"compress_level": 3})
    return image.getvalue()


def plain(text: str) -> str:
    """Users' text for a label: a dollar sign must not start mathematics."""
    return text.replace("$", r"\$")
