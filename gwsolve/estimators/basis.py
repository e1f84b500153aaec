"""Coordinates in which a linear model's loss is round, so that optimisers need few steps."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from gwsolve.arguments.arrays import Floats

#: With more columns than this, a dense matrix is standardised but not whitened.
_WHITEN_UP_TO = 2000
#: Directions with less than this share of the largest variance are rounding: they get no slope.
_NEGLIGIBLE = 1e-13


def moments(X: Any, mass: Floats) -> tuple[Floats, Floats]:
    """Each column's weighted mean and standard deviation. A constant column's is infinite."""
    if sparse.issparse(X):
        mean, variance = mean_variance_axis(X, axis=0, weights=mass)
    else:
        mean = X[0] + mass @ (X - X[0])
        variance = mass @ (X - mean) ** 2
    spread = np.sqrt(variance)
    return mean, np.where(spread > 1e-14 * np.abs(mean), spread, np.inf)


class Basis:
    """The first row of the parameters is the intercept, at the features' mean.

    ``ridge`` is the penalty's weight on the standardised slopes, over the loss's curvature.
    """

    def __init__(self, X: Any, mass: Floats, ridge: float = 0.0, intercept: bool = True) -> None:
        self.mean, self.spread = moments(X, mass)
        if not intercept:
            self.spread = np.hypot(np.where(np.isinf(self.spread), 0.0, self.spread), self.mean)
            self.spread[self.spread == 0] = np.inf
            self.mean = np.zeros(X.shape[1])
        self.intercept = intercept
        self.is_whitened = not sparse.issparse(X) and min(X.shape) <= _WHITEN_UP_TO
        if not self.is_whitened:
            self.features, self.variances = X, np.ones(X.shape[1])
            self.rotation = sparse.eye_array(X.shape[1]) / np.sqrt(1 + ridge)
        else:
            standard = (X - self.mean) / self.spread
            variances, axes = _principal_axes(standard * np.sqrt(mass)[:, None])
            self.variances, self.rotation = variances, axes / np.sqrt(variances + ridge)
            self.features = standard @ self.rotation
        #: The squared length, in standardised slopes, of a unit of each parameter.
        self.lengths = np.append(0.0, 1 / (self.variances + ridge))[:, None]

    def scores(self, parameters: Floats) -> Floats:
        if self.is_whitened:
            return self.features @ parameters[1:] + self.intercept * parameters[0]
        slopes, intercept = self.coefficients(parameters)
        return self.features @ slopes + intercept

    def pull_back(self, gradient: Floats) -> Floats:
        """The transpose of `scores`."""
        total, moment = gradient.sum(axis=0), self.features.T @ gradient
        if not self.is_whitened:
            moment = self.rotation @ ((moment - np.outer(self.mean, total)) / self.spread[:, None])
        return np.vstack([self.intercept * total, moment])

    def coefficients(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Slopes, a column an output, and intercepts, on the caller's features."""
        slopes = self.rotation @ parameters[1:] / self.spread[:, None]
        return slopes, self.intercept * parameters[0] - self.mean @ slopes


def _principal_axes(weighted: Floats) -> tuple[Floats, Floats]:
    if weighted.shape[0] < weighted.shape[1]:
        _, singular, rows = np.linalg.svd(weighted, full_matrices=False)
        variances, axes = singular**2, rows.T
    else:
        variances, axes = np.linalg.eigh(weighted.T @ weighted)
    kept = variances > _NEGLIGIBLE * variances.max()
    return variances[kept], axes[:, kept]
