"""Means that ignore outliers: Huber's, and the median of block means."""

from typing import Any

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels import blocks, ranks
from gwsolve.kernels.threads import sum_over_blocks
from gwsolve.numerics.measures import inner
from gwsolve.numerics.selection import quantile

#: Values further than this many inter-quartile ranges from the median count as outliers.
_OUTLYING = 1.45
#: Huber's mean starts from the median of about this many values.
_START_SAMPLE = 2048
#: Enough for the steps to double across every float, and then to bisect back.
_MAX_STEPS = 2200
#: A pull, and a step, below these shares of the reach are rounding.
_BALANCED, _SETTLED = 1e-13, 1e-11
#: A window of this share of the lightest mass sees only the two values beside the median.
_NARROW_WINDOW = 1e-3
#: Blocks whose means are this close count as equal, so that rescaling picks the same one.
_SAME_MEAN = 1e-14


def median(values: Floats, mass: Floats) -> float:
    return quantile(values, mass, 0.5, inner(mass, mass))


def quartile_range(values: Floats, mass: Floats) -> float:
    """The inter-quartile range or, where that is zero, the mean distance from the median."""
    width = inner(mass, mass)
    low, high = (quantile(values, mass, level, width) for level in (0.25, 0.75))
    return high - low or inner(np.abs(values - low), mass)


def huber_mean(
    values: Floats, mass: Floats, reach: float, steps: int = _MAX_STEPS, tol: float = 0.0
) -> float:
    """The root of Σ q·clip(x − μ, ±reach), by Newton's method kept within a bracket.

    The sum is piecewise linear, so the last step is exact. ``tol`` is in units of ``reach``.
    """
    stride = 1 + values.size // _START_SAMPLE
    sample = mass[::stride] / mass[::stride].sum()
    centre = median(values[::stride].copy(), sample)
    low, high = -np.inf, np.inf
    for attempt in range(steps):
        pull, inside = sum_over_blocks(ranks.clipped_pull, values.size, values, mass, centre, reach)
        if not inside and abs(pull) <= _BALANCED * reach:
            # Between two equal clusters every point is a root; take the one midway.
            return quantile(values, mass, level=0.5, width=_NARROW_WINDOW * float(mass.min()))
        step = pull / inside if inside else np.copysign(reach * 2.0 ** min(attempt, 900), pull)
        if abs(step) <= max(tol * reach, _SETTLED * min(reach, abs(centre))) or not pull:
            return centre + step
        low, high = (centre, high) if pull > 0 else (low, centre)
        guess = centre + step if low < centre + step < high else (low + high) / 2
        if not low < guess < high:
            break
        centre = float(guess)
    return centre


def huber_weights(values: Floats, mass: Floats, centre: float, reach: float) -> Floats:
    """p ∝ q·min(1, reach/|x − centre|)."""
    weights = np.empty(values.size)
    (total,) = ranks.huber_weights(0, values.size, values, mass, centre, reach, weights)
    weights *= 1 / total
    return weights


def outlier_count(values: Floats, mass: Floats) -> int:
    """How many values lie far from the median, but no more than blocks can outvote."""
    centre, reach = median(values, mass), _OUTLYING * quartile_range(values, mass)
    count = np.count_nonzero(values > centre + reach) + np.count_nonzero(values < centre - reach)
    return min(int(count), (values.size - 1) // 2)


def random_blocks(size: int, k: int, random_state: Any) -> Indices:
    """Each sample's block, of 2k + 1 whose sizes differ by at most one."""
    if 2 * k + 1 > size:
        raise ValueError(
            f"k={k} needs {2 * k + 1} samples, one a block, but there are {size}; "
            f"use k ≤ {(size - 1) // 2}"
        )
    seed = np.random.default_rng(random_state).integers(2**64, dtype=np.uint64)
    blocks.deal(2 * k + 1, seed, block := np.empty(size, np.uint32))
    return block


def block_means(values: Floats, mass: Floats, block: Indices, count: int) -> Floats:
    blocks.add_up(values, mass, block, sums := np.zeros((count, 2)))
    return sums[:, 0] / sums[:, 1]


def median_block(means: Floats) -> int:
    """The first block whose mean is the median; the upper median, of an even number."""
    middle = np.partition(means, means.size // 2)[means.size // 2]
    return int(np.argmax(np.isclose(means, middle, rtol=_SAME_MEAN, atol=0.0, equal_nan=True)))
