"""Subsamples, and sample weights as repeated rows."""

from typing import Any, NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats, as_distribution, as_vector

#: Rows that give a median or a covariance to a few per cent, which is all that a screen needs.
SAMPLE = 2000
#: Whole weights are repeated exactly while that gives at most this many rows, or copies of each.
_EXACT_ROWS, _EXACT_COPIES = 20_000, 3
#: Other weights give a row of the mean weight this many copies, and every row at least one.
_COPIES = 2


def sample_of(rows: np.ndarray, rng: np.random.Generator, size: int = SAMPLE) -> np.ndarray:
    return rows if rows.size <= size else rows[rng.choice(rows.size, size, replace=False)]


class RowCopies(NamedTuple):
    """The rows, repeated in proportion to their weights, so that medians and counts heed those.

    ``emphasis`` is each copy's weight over the mean: it makes up for rounding, so that the
    fit itself is weighted exactly. ``total`` is the sum of the weights.
    """

    rows: Any
    emphasis: Floats | None
    size: int
    total: float

    @classmethod
    def of(cls, sample_weight: Any, size: int) -> "RowCopies":
        if sample_weight is None:
            return cls(slice(None), None, size, size)
        if np.isscalar(sample_weight):
            sample_weight = np.full(size, sample_weight)
        shares = as_distribution(sample_weight, "sample_weight", size)
        weights = as_vector(sample_weight, "sample_weight")
        rows = np.repeat(np.arange(size), counts := _counts(weights, shares))
        return cls(rows, shares[rows] / counts[rows] * rows.size, size, float(weights.sum()))

    def gathered(self, weights: Floats) -> Floats:
        """From a weight a copy to a weight a row, its sample weight included."""
        if self.emphasis is None:
            return weights
        return np.asarray(np.bincount(self.rows, weights * self.emphasis, self.size), float)

    def heaviest(self, count: int) -> int:
        """How many copies the ``count`` most repeated rows have."""
        if self.emphasis is None:
            return count
        return int(np.sort(np.bincount(self.rows))[-count:].sum())


def _counts(weights: Floats, shares: Floats) -> np.ndarray:
    is_used = shares > 0
    if weights.max() < 2**53 and not (weights % 1).any():
        counts = weights.astype(np.int64)
        counts //= np.gcd.reduce(counts)
        if counts.sum(dtype=float) <= max(_EXACT_ROWS, _EXACT_COPIES * weights.size):
            return counts
    unit = max(shares[is_used].min(), 1 / (_COPIES * is_used.sum()))
    return np.maximum(np.rint(shares / unit), is_used).astype(np.int64)
