"""Parts of the work, as rows of a table: some designs, and one piece of their classes or samples."""

import numpy as np

from infosurf.study.axes import Floats

Parts = np.ndarray
NO_PARENT = -1

PART = np.dtype(
    [
        ("first", "i8"),  # Its designs are order[first:last] of the plan.
        ("last", "i8"),
        ("k", "i8"),  # With the next three, its `Piece`.
        ("of", "i8"),
        ("within_k", "i8"),
        ("within_of", "i8"),
        ("start", "i8"),  # The stage of samples that the piece is of. 0 to 0 means every stage.
        ("stop", "i8"),
        ("finest", "i8"),  # The largest `of` that still leaves work in each piece.
        ("parent", "i8"),  # The part that was cut to make this one.
        ("key", "i8"),  # A random number that its blocks carry, so that no other plan's pass for them.
        ("shared", "f8"),  # Core-seconds for all its designs together, which pieces divide,
        ("each", "f8"),  # for each design, which pieces divide,
        ("setup", "f8"),  # for each design, which every piece repeats,
        ("overhead", "f8"),  # and for every block.
        ("memory", "f8"),  # Bytes for the block,
        ("memory_each", "f8"),  # and for each design.
    ]
)


def new_parts(count: int, **fields: object) -> Parts:
    """Whole parts without a parent, and with 0 in any other field that is not given."""
    parts = np.zeros(count, PART)
    for name, value in ({"of": 1, "within_of": 1, "finest": 1, "parent": NO_PARENT} | fields).items():
        parts[name] = value
    return parts


def designs_in(parts: Parts) -> np.ndarray:
    return parts["last"] - parts["first"]


def seconds_of(parts: Parts) -> Floats:
    """The forecast for one block of each part."""
    return parts["overhead"] + parts["shared"] + designs_in(parts) * (parts["each"] + parts["setup"])


def memory_of(parts: Parts) -> Floats:
    return parts["memory"] + designs_in(parts) * parts["memory_each"]


def longest_first(parts: Parts) -> Parts:
    return parts[np.argsort(-seconds_of(parts), kind="stable")]
