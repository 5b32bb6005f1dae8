"""The information criteria. Each is a weighted sum of Kullback-Leibler divergences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from infosurf.study.axes import Floats

NATS_PER = {"nats": 1.0, "bits": math.log(2)}
_LOPSIDED = 1e-3


@dataclass(frozen=True)
class Divergence:
    """weight × Σ_x l_model(x) log(l_model(x) / Σ_k against[k] l_k(x)), in nats."""

    model: int
    weight: float
    against: tuple[float, ...]

    @property
    def rivals(self) -> dict[int, float]:
        """The other models in the mixture, with their shares of it."""
        return {k: share for k, share in enumerate(self.against) if share and k != self.model}

    @property
    def is_lopsided(self) -> bool:
        """Whether the mixture is nearly all the model itself, as in `mutual` after a decisive fit.

        The difference of two logarithms would then be rounding error. So the log ratio is taken as
        -log(1 + r), with r = Σ_rivals against[k] (l_k / l_model - 1).
        """
        return sum(self.rivals.values()) < _LOPSIDED

    def log_ratio(self, log_likelihoods: Floats) -> Floats:
        """The logarithm in the sum, from shape (models, datasets). Infinite where rivals give 0."""
        own = log_likelihoods[self.model]
        mixed = [log_likelihoods[k] + math.log(share) for k, share in enumerate(self.against) if share]
        ratios = own - np.logaddexp.reduce(mixed)
        if not self.is_lopsided:
            return ratios
        with np.errstate(over="ignore"):
            r = sum(share * np.expm1(log_likelihoods[k] - own) for k, share in self.rivals.items())
        return np.where(r < 1, -np.log1p(r), ratios)

    def total(self, likelihoods: Floats, multiplicity: Floats | float = 1.0) -> float:
        """The unweighted sum over classes of datasets, from shape (models, classes)."""
        mass = likelihoods[self.model] * multiplicity
        possible = mass > 0
        with np.errstate(divide="ignore"):
            return float((mass[possible] * self.log_ratio(np.log(likelihoods[:, possible]))).sum())


def divergences(criterion: str, reference: int, model_priors: Sequence[float]) -> tuple[Divergence, ...]:
    """The terms of `one_sided`, `average` or `mutual`.

    >>> divergences("one_sided", 0, [0.5, 0.25, 0.25])
    (Divergence(model=0, weight=1.0, against=(0.0, 0.5, 0.5)),)
    """

    def mixture(without: int | None) -> tuple[float, ...]:
        shares = [0.0 if k == without else float(w) for k, w in enumerate(model_priors)]
        return tuple(share / math.fsum(shares) for share in shares)

    if criterion == "one_sided":
        return (Divergence(reference, 1.0, mixture(reference)),)
    weights = enumerate(mixture(None))
    return tuple(Divergence(m, w, mixture(m if criterion == "average" else None)) for m, w in weights if w)


def weighted_sum(terms: Sequence[Divergence], totals: Floats) -> Floats:
    """The criterion from its terms' unweighted totals, which lie along the last axis."""
    return (totals * [term.weight for term in terms]).sum(axis=-1)


def p_log_p(p: Floats) -> Floats:
    """p log p, which is 0 at p = 0. `mutual` is Σ w p_log_p(l) - p_log_p(Σ w l), summed over x."""
    return p * np.log(np.maximum(p, 1e-300))
