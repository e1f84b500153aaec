"""Each column's centre and unit, and the way back to the caller's units."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.stats import median_abs_deviation
from sklearn.utils.sparsefuncs import mean_variance_axis

from gwsolve.arguments.arrays import Floats

#: A deviation below this share of the mean is rounding, and the column is constant.
_ROUNDING = 1e-14
#: A column that is filled in less than this share of the rows marks events, as words and dummies
#: do. It is just under a half, so that rounding does not decide an even split.
_RARE = 0.499999
#: With this share of its rows on the median, a column's MAD says little about the others.
_TIED = 0.3


class Scaling(NamedTuple):
    """Scaled features are ``(X − centre) / unit``. An infinite unit leaves a column out."""

    centre: Floats
    unit: Floats

    def apply(self, X: Floats, out: Floats | None = None) -> Floats:
        return np.divide(X - self.centre, self.unit, out=out)

    def coefficients(self, slopes: Floats, intercept: Any) -> tuple[Floats, Any]:
        """From those on the scaled features. ``slopes`` is a vector, or has a row an output."""
        slopes = slopes / self.unit
        return slopes, intercept - slopes @ self.centre


def by_deviation(X: Any, mass: Floats) -> Scaling:
    """The weighted mean and standard deviation. Constant columns are left out."""
    if sparse.issparse(X):
        mean, variance = mean_variance_axis(X, axis=0, weights=mass)
    else:
        mean = X[0] + mass @ (X - X[0])
        variance = mass @ (X - mean) ** 2
    deviation = np.sqrt(variance)
    return Scaling(mean, np.where(deviation > _ROUNDING * np.abs(mean), deviation, np.inf))


def sparing_rare_columns(standard: Scaling, X: Any, mass: Floats) -> Scaling:
    """``standard``, but a column that is mostly zero is not scaled up.

    Its deviation is small only because it is rare. Dividing by that would give the columns with
    the least evidence the weakest penalty, and the most say in a distance.
    """
    is_filled = X != 0
    is_rare = is_filled.T @ mass < _RARE * mass.sum()
    if not is_rare.any():
        return standard
    sizes = abs(X)
    is_fraction = ((sizes > 1).sum(axis=0) == 0) & (sizes.sum(axis=0) < is_filled.sum(axis=0))
    is_fraction = np.asarray(is_fraction).ravel()
    # Fractions may be in small units, so they share one: the length of their longest row. Where
    # most are rare they are word frequencies or the like, and the common words share it too.
    if (is_fraction & is_rare).sum() <= is_fraction.sum() / 2:
        is_fraction &= is_rare
    fractions = X[:, np.flatnonzero(is_fraction)]
    squares = fractions.power(2) if sparse.issparse(X) else fractions**2
    shared = min(float(np.sqrt(squares.sum(axis=1).max())), 1.0)
    least = np.where(is_fraction, shared, is_rare)
    return standard._replace(unit=np.maximum(standard.unit, least))


def by_median(X: Floats, sample: Floats) -> tuple[Scaling, np.ndarray]:
    """The median and MAD of a sample of rows, and which columns are continuous rather than tied."""
    centre = np.median(sample, axis=0)
    unit = median_abs_deviation(sample, axis=0, scale="normal")
    is_continuous = (
        (unit > 0)
        & ((sample == centre).mean(axis=0) < _TIED)
        & (np.ptp(np.abs(sample - centre), axis=0) > 0)
    )
    for column in np.flatnonzero(~is_continuous):
        gaps = np.abs(X[:, column] - centre[column])
        unit[column] = np.median(gaps[gaps > 0]) if gaps.any() else abs(centre[column]) or 1.0
    return Scaling(centre, unit), is_continuous
