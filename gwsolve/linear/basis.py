"""Coordinates in which a linear model's loss is round, so that gradient methods need few steps."""

from typing import Any

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats
from gwsolve.linear.scaling import Scaling, by_deviation, sparing_rare_columns

#: With more columns than this, a dense matrix is scaled but not whitened.
_WHITEN_UP_TO = 2000
#: Directions with less than this share of the largest variance are rounding: they get no slope.
_NEGLIGIBLE = 1e-13


class Basis:
    """Parameters have a column an output. Their first row is the intercept at the features' mean.

    ``ridge`` is the penalty's weight on the scaled slopes, over the loss's curvature. A unit of
    each parameter is ``lengths`` long in those slopes.
    """

    def __init__(self, X: Any, mass: Floats, ridge: float = 0.0) -> None:
        self.width = X.shape[1]
        self.columns: Any = slice(None)
        if sparse.issparse(X) and X.nnz:
            # Hashed text leaves most columns empty, and each would cost the optimiser a parameter.
            self.columns = np.unique(X.tocsr().indices)
            X = X[:, self.columns]
        standard = by_deviation(X, mass)
        self.scaling = sparing_rare_columns(standard, X, mass)
        self.is_whitened = not sparse.issparse(X) and min(X.shape) <= _WHITEN_UP_TO
        if self.is_whitened:
            scaled = self.scaling.apply(X)
            variances, axes = _principal_axes(scaled * np.sqrt(mass)[:, None])
            lengths = 1 / np.sqrt(variances + ridge)
            self.rotation = axes * lengths
            self.features = scaled @ self.rotation
        else:
            lengths = 1 / np.sqrt(_variances(standard, self.scaling) + ridge)
            self.rotation, self.features = sparse.diags_array(lengths), X
        self.lengths = np.append(0.0, lengths)[:, None]

    def scores(self, parameters: Floats) -> Floats:
        if self.is_whitened:
            return self.features @ parameters[1:] + parameters[0]
        slopes, intercepts = self._unscaled(parameters)
        return self.features @ slopes.T + intercepts

    def pull_back(self, gradient: Floats) -> Floats:
        """The transpose of `scores`."""
        total, moment = gradient.sum(axis=0), self.features.T @ gradient
        if not self.is_whitened:
            centre, unit = self.scaling
            moment = self.rotation @ ((moment - np.outer(centre, total)) / unit[:, None])
        return np.vstack([total, moment])

    def coefficients(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Slopes, a row an output, and intercepts, on the caller's features."""
        slopes = np.zeros((parameters.shape[1], self.width))
        slopes[:, self.columns], intercepts = self._unscaled(parameters)
        return slopes, intercepts

    def _unscaled(self, parameters: Floats) -> tuple[Floats, Floats]:
        return self.scaling.coefficients((self.rotation @ parameters[1:]).T, parameters[0])


def _variances(standard: Scaling, scaling: Scaling) -> Floats:
    """Of the scaled columns; 1 for those that are left out."""
    ones = np.ones(standard.unit.size)
    return np.divide(standard.unit, scaling.unit, out=ones, where=np.isfinite(standard.unit)) ** 2


def _principal_axes(weighted: Floats) -> tuple[Floats, Floats]:
    if weighted.shape[0] < weighted.shape[1]:
        _, singular, rows = np.linalg.svd(weighted, full_matrices=False)
        variances, axes = singular**2, rows.T
    else:
        variances, axes = np.linalg.eigh(weighted.T @ weighted)
    kept = variances > _NEGLIGIBLE * variances.max()
    return variances[kept], axes[:, kept]
