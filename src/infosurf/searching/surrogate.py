"""A Gaussian process over designs."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Kernel, Matern, WhiteKernel

from infosurf.study.axes import Floats, Grid

_JITTER = 1e-8
_AT_ONCE = 20_000


class Surrogate:
    """The latent surface, given noisy values at `points`. Inputs are scaled to the box of `candidates`.

    Known standard errors are the noise. Where they are NaN, a noise level is learnt from the values.
    """

    def __init__(self, candidates: Grid, points: Floats, values: Floats, errors: Floats) -> None:
        low, high = np.array([(axis.min(), axis.max()) for axis in candidates.axes.values()]).T
        self._varies, self._low, self._span = high > low, low, np.where(high > low, high - low, 1)
        self._centre, self._scale = values.mean(), values.std() or 1.0
        self._inputs, self._targets = self._unit(points), (values - self._centre) / self._scale
        self._noise = (np.nan_to_num(errors) / self._scale) ** 2 + _JITTER
        # Information surfaces have ridges and steps, which a smoother kernel would iron out.
        kernel = ConstantKernel(1.0, (0.1, 10)) * Matern(
            np.full(self._inputs.shape[1], 0.4), (0.1, 1.0), nu=1.5
        )
        if learns_noise := bool(np.isnan(errors).any()):
            kernel += WhiteKernel(0.05, (1e-6, 2))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # Resting at a bound is fine.
            fitted = GaussianProcessRegressor(kernel, alpha=self._noise).fit(self._inputs, self._targets)
        self._kernel: Kernel = fitted.kernel_
        if learns_noise:  # Left in the kernel, the noise would count towards every predicted deviation.
            self._kernel, self._noise = fitted.kernel_.k1, self._noise + fitted.kernel_.k2.noise_level

    def predict(self, points: Floats, pending: Floats | None = None) -> tuple[Floats, Floats]:
        """The latent mean and deviation. With points `pending`, only the deviation has a meaning."""
        inputs = self._inputs if pending is None else np.vstack([self._inputs, self._unit(pending)])
        extra = (0, len(inputs) - len(self._inputs))
        noise = np.pad(self._noise, extra, constant_values=np.median(self._noise))
        process = GaussianProcessRegressor(self._kernel, alpha=noise, optimizer=None)
        process.fit(inputs, np.pad(self._targets, extra))
        parts = np.array_split(self._unit(points), 1 + len(points) // _AT_ONCE)
        mean, deviation = np.hstack([process.predict(part, return_std=True) for part in parts])
        return self._centre + self._scale * mean, self._scale * deviation

    def _unit(self, points: Floats) -> Floats:
        return ((points - self._low) / self._span)[:, self._varies]
