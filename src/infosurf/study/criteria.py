"""The information criteria. Each is a weighted sum of Kullback-Leibler divergences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from infosurf.study.axes import Floats

NATS_PER = {"nats": 1.0, "bits": math.log(2)}


@dataclass(frozen=True)
class Divergence:
    """weight × Σ_x l_model(x) log(l_model(x) / Σ_k against[k] l_k(x)), in nats."""

    model: int
    weight: float
    against: tuple[float, ...]

    def log_ratio(self, log_likelihoods: Floats) -> Floats:
        """The logarithm in the sum, from shape (models, datasets). Infinite where rivals give 0."""
        mixed = [log_likelihoods[k] + math.log(share) for k, share in enumerate(self.against) if share]
        return log_likelihoods[self.model] - np.logaddexp.reduce(mixed)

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
