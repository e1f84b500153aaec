"""Sums over weights. They avoid BLAS, whose sums change with its thread count."""

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels import tilts, vectors
from gwsolve.kernels.threads import sum_over_blocks
from gwsolve.kernels.tilts import LARGEST_EXPONENT as LARGEST_EXPONENT
from gwsolve.kernels.tilts import TINY as TINY


def inner(x: Floats, y: Floats) -> float:
    return sum_over_blocks(vectors.inner, x.size, x, y)[0]


def l1_distance(x: Floats, y: Floats) -> float:
    return sum_over_blocks(vectors.l1_distance, x.size, x, y)[0]


def chi_square(weights: Floats, base: Floats) -> float:
    """Σ (p − q)²/q, which is 1/ess − 1. Where q is 0, the divisor is the mean positive q."""
    total = sum_over_blocks(vectors.chi_square, base.size, weights, base)[0]
    if total < np.inf or base.min() > 0:
        return total
    present = base > 0
    arrived = weights[~present]
    return chi_square(weights[present], base[present]) + int(present.sum()) * inner(
        arrived, arrived
    )


def log_ratio(weights: Floats, base: Floats) -> Floats:
    ratio = weights / base
    return np.log(np.maximum(ratio, TINY, out=ratio), out=ratio)


def relative_entropy(weights: Floats, base: Floats) -> float:
    return max(inner(weights, log_ratio(weights, base)), 0.0)


def power_divergence(ratios: Floats, base: Floats, excess: float) -> float:
    """The Cressie–Read divergence of power ``1 + excess``, from p/q and without cancellation."""
    return max(tilts.divergences(0, base.size, ratios, 1.0, base, float(excess))[0], 0.0)
