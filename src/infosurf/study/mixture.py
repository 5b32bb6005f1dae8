"""A model in which each player is of one of several types."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from infosurf.study.axes import Floats
from infosurf.study.model import Model

TYPE, SHARES = "type", "shares"
"""What `about` calls every player's type, and the unknown shares."""


@dataclass(frozen=True, eq=False)
class Mixture:
    """Without `shares` they are unknown, and uniform on the simplex. Types share parameters of one name."""

    name: str
    types: Sequence[Model]
    shares: Floats | None

    @property
    def share_names(self) -> list[str]:
        return [f"share_{model.name}" for model in self.types]

    def shares_at(self, scores: Sequence[Floats]) -> dict[str, Floats]:
        """Uniform shares from one standard normal score fewer than types, by breaking a stick."""
        from scipy.special import log_ndtr

        shares, left = [], np.ones(())
        for later, score in zip(range(len(scores), 0, -1), scores, strict=True):
            log_kept = log_ndtr(-score) / later
            shares.append(-left * np.expm1(log_kept))
            left = left * np.exp(log_kept)
        return dict(zip(self.share_names, [*shares, left], strict=True))


def types_of(model: Model | Mixture) -> Sequence[Model]:
    return model.types if isinstance(model, Mixture) else [model]
