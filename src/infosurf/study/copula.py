"""A posterior over a study's continuous parameters, in a form that can serve as the next prior.

It changes the standard normal scores from which the first prior's distributions take their values. Each
score keeps its linear dependence on the listed parameters, and the quantiles of what is left. On the normal
scale y of those quantiles, the scores keep their mean and covariance:

    score = slopes @ listed values + the quantile at Φ(y)
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from infosurf.errors import InputError, match_keys
from infosurf.study.axes import Floats, parse_numbers

FORMAT = 2
_SPACING, _LEAST_IN_A_TAIL = 0.25, 8


@dataclass(frozen=True, eq=False)
class Copula:
    """`quantiles` has shape (scores, knots), `slopes` (scores, listed) and `covariance` (scores, scores).

    `prior` describes the distributions that the scores belong to.
    """

    prior: Sequence[str]
    listed: Sequence[str]
    knots: Floats
    quantiles: Floats
    centre: Floats
    slopes: Floats
    covariance: Floats

    @classmethod
    def fitted(
        cls, prior: Sequence[str], scores: Floats, listed: Mapping[str, Floats], weights: Floats
    ) -> "Copula":
        """From weighted points. `scores` has shape (scores, points), and the weights sum to 1."""
        from scipy.special import ndtr, ndtri

        values = np.reshape([*listed.values()], (len(listed), len(weights)))
        offsets = values - (values @ weights)[:, None]
        # A value with almost no weight says little of a slope, and the ridge keeps that near 0.
        spread = (offsets * weights) @ offsets.T + np.diag(np.square(1e-3 * np.ptp(values, axis=1)))
        slopes = np.linalg.solve(spread, (offsets * weights) @ scores.T).T
        left = scores - slopes @ values
        reach = max(1, int(-ndtri(min(0.3, _LEAST_IN_A_TAIL * (weights @ weights))) / _SPACING))
        knots = np.linspace(-reach * _SPACING, reach * _SPACING, 2 * reach + 1)
        quantiles = np.array([quantiles_of(own, weights, ndtr(knots)) for own in left]) + 1e-9 * knots
        normal = np.array([_along(own, table, knots) for own, table in zip(left, quantiles, strict=True)])
        covariance = np.atleast_2d(np.cov(normal, aweights=weights, ddof=0)) + 1e-6 * np.eye(len(scores))
        return cls(prior, list(listed), knots, quantiles, normal @ weights, slopes, covariance)

    @classmethod
    def parse(cls, given: Any) -> "Copula":
        """What `as_table` gives."""
        table = match_keys(given, ["format", *cls.__annotations__], "key")
        if table.get("format", FORMAT) != FORMAT:
            raise InputError(f"it has format {table['format']}, from a newer infosurf. Upgrade.")
        try:
            knots, centre = parse_numbers(table["knots"]), parse_numbers(table["centre"])
            shapes = {"quantiles": len(knots), "slopes": len(table["listed"]), "covariance": len(centre)}
            arrays = {
                key: parse_numbers(table[key]).reshape(len(centre), size) for key, size in shapes.items()
            }
            np.linalg.cholesky(arrays["covariance"])
            if len(knots) < 3 or (np.diff([knots, *arrays["quantiles"]]) <= 0).any():
                raise ValueError("quantiles must rise")
            return cls(list(table["prior"]), list(table["listed"]), knots, centre=centre, **arrays)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"it is not as `fit` wrote it ({error}). Restore it, or remove it.") from error

    def as_table(self) -> dict[str, Any]:
        plain = {
            key: own.ravel().tolist() if isinstance(own, np.ndarray) else own
            for key, own in vars(self).items()
        }
        return {"format": FORMAT, **plain}

    def scores(
        self, fresh: Sequence[Floats], listed: Mapping[str, Floats], known: Mapping[int, Floats]
    ) -> list[Floats]:
        """Those that are not `known`, from as many `fresh` standard normal ones. All arrays broadcast."""
        order, root, noise = self._given(listed, known)
        noise += fresh
        return [
            self._shift(at, listed)
            + _along(self.centre[at] + _dot(root[n], noise), self.knots, self.quantiles[at])
            for n, at in enumerate(order)
            if at not in known
        ]

    def log_density(self, listed: Mapping[str, Floats], known: Mapping[int, Floats]) -> Any:
        """Of the `known` scores given the listed values, but for a constant."""
        steps = (
            self._normal(at, own + 1e-7, listed) - self._normal(at, own, listed) for at, own in known.items()
        )
        return sum(map(np.log, steps)) - sum(own**2 for own in self._given(listed, known)[2]) / 2

    def _given(
        self, listed: Mapping[str, Floats], known: Mapping[int, Floats]
    ) -> tuple[list[int], Floats, list[Floats]]:
        """The scores with the known ones first, the covariance's root in that order, and their own noise."""
        order = [*known, *(at for at in range(len(self.centre)) if at not in known)]
        root, noise = np.linalg.cholesky(self.covariance[np.ix_(order, order)]).astype(float), list[Floats]()
        for n, (at, score) in enumerate(known.items()):
            noise.append(
                (self._normal(at, score, listed) - self.centre[at] - _dot(root[n], noise)) / root[n, n]
            )
        return order, root, noise

    def _normal(self, at: int, score: Floats, listed: Mapping[str, Floats]) -> Floats:
        return _along(score - self._shift(at, listed), self.quantiles[at], self.knots)

    def _shift(self, at: int, listed: Mapping[str, Floats]) -> Any:
        return _dot(self.slopes[at], [listed[name] for name in self.listed])


def quantiles_of(values: Floats, weights: Floats, chances: Any) -> Floats:
    """Of weighted points, each of which stands in the middle of its weight."""
    order = values.argsort()
    return np.interp(chances, weights[order].cumsum() - weights[order] / 2, values[order])


def _dot(factors: Floats, arrays: Sequence[Floats]) -> Any:
    return sum(factor * own for factor, own in zip(factors.tolist(), arrays, strict=False) if factor)


def _along(x: Floats, xs: Floats, ys: Floats) -> Floats:
    """Interpolation, which goes on beyond the ends with the mean slope of the outer quarters."""
    quarter = max(1, len(xs) // 4)
    below = (ys[quarter] - ys[0]) / (xs[quarter] - xs[0]) * np.minimum(x - xs[0], 0)
    above = (ys[-1] - ys[-1 - quarter]) / (xs[-1] - xs[-1 - quarter]) * np.maximum(x - xs[-1], 0)
    return np.interp(x, xs, ys) + below + above
