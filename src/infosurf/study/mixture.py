"""A model in which each player is of one of several types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from infosurf.study.axes import Floats
from infosurf.study.model import Model
from infosurf.study.parameters import FAR_SCORE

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

    def scores_of(self, shares: Mapping[str, Floats]) -> list[Floats]:
        """The inverse of `shares_at`."""
        from scipy.special import ndtri

        left = [*accumulate(shares[name] for name in self.share_names[::-1])][::-1]
        kept = (((after + 1e-300) / (before + 1e-300)) for before, after in pairwise(left))
        return [
            -ndtri(own**later).clip(-FAR_SCORE, FAR_SCORE)
            for later, own in zip(range(len(left) - 1, 0, -1), kept, strict=True)
        ]


def types_of(model: Model | Mixture) -> Sequence[Model]:
    return model.types if isinstance(model, Mixture) else [model]
