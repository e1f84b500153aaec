"""Sums over weights. They avoid BLAS, whose sums change with its thread count."""

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels import vectors
from gwsolve.kernels.threads import sum_over_blocks

#: Stands in for a zero mass under a logarithm.
TINY = 1e-280


def inner(x: Floats, y: Floats) -> float:
    return sum_over_blocks(vectors.inner, x.size, x, y)[0]


def l1_distance(x: Floats, y: Floats) -> float:
    return sum_over_blocks(vectors.l1_distance, x.size, x, y)[0]


def chi_square(weights: Floats, base: Floats) -> float:
    """Σ (p − q)²/q, which is 1/ess − 1."""
    return sum_over_blocks(vectors.chi_square, base.size, weights, base)[0]


def log_ratio(weights: Floats, base: Floats) -> Floats:
    ratio = weights / base
    return np.log(np.maximum(ratio, TINY, out=ratio), out=ratio)


def relative_entropy(weights: Floats, base: Floats) -> float:
    return max(inner(weights, log_ratio(weights, base)), 0.0)
