"""What several built-in games share."""

from typing import Any

from infosurf.study.axes import Floats, Quantity

Choice = dict[Any, Any]

PRECISION = Quantity(low=0, default=[1, 2, 4, 8], label="precision")
NOISE = Quantity(0, 1, default=[0.02, 0.05, 0.1, 0.2, 0.3], label="chance of the other action")


def share(label: str, default: Any = (0.1, 0.3, 0.5, 0.7, 0.9)) -> Quantity:
    """A parameter from 0 to 1."""
    return Quantity(0, 1, default=default, label=label)


def slip(actions: tuple[str, str], intended: Any, noise: Floats) -> Choice:
    """Mean to take the first action with the chance `intended`, and then take the other with `noise`."""
    kept, unintended = 1 - noise, 1 - intended
    return {
        actions[0]: intended * kept + unintended * noise,
        actions[1]: unintended * kept + intended * noise,
    }
