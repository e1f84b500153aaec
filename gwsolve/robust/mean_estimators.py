"""Means that ignore outliers. They share their code with the `Huber` and `MedianOfMeans` rules."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gwsolve.arguments.arrays import Floats, as_floats, as_vector, require_count, require_number
from gwsolve.numerics import location

__all__ = ["block_mom", "huber", "median_of_means", "median_of_means_blocked"]


def huber(X: Any, c: float | None = None, T: int = 20, tol: float = 1e-3) -> float:
    """The Huber mean, by at most ``T`` Newton steps, to ``tol·c``. ``c=None`` is the IQR.

    An infinite value pulls as any other beyond ``c`` does. ``X`` is a vector or one column.

    >>> round(huber([1, 2, 3, 1000], c=2), 3)
    2.667
    """
    require_count(T, "T", 1)
    require_number(tol, "tol", "[0, inf)")
    values = _values(X)
    mass = np.full(values.size, 1 / values.size)
    if c is not None:
        require_number(c, "c", "(0, inf]")
    if np.isinf(values).any():
        return _huber_with_infinities(values, c, T, tol)
    reach = location.quartile_range(values, mass) if c is None else float(c)
    if not 0 < reach < np.ptp(values):
        return float(values.mean())
    return float(location.huber_mean(values, mass, reach, T, tol))


def block_mom(X: Any, k: int, random_state: Any = None) -> list[np.ndarray]:
    """The positions in each of 2k + 1 random blocks, whose sizes differ by at most one."""
    require_count(k, "k", 0)
    block = location.random_blocks(len(X), k, random_state)
    return np.split(np.argsort(block, kind="stable"), np.cumsum(np.bincount(block))[:-1])


def median_of_means_blocked(X: Any, blocks: Sequence[Any]) -> tuple[float, int]:
    """The median of the blocks' means, and which block has it."""
    values, sizes = _values(X), [len(block) for block in blocks]
    if not sizes or 0 in sizes:
        raise ValueError("blocks must be a list of non-empty index arrays, as block_mom gives")
    members = values[np.concatenate(blocks)]
    return _median_mean(
        members, np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes), len(sizes)
    )


def median_of_means(X: Any, k: int, random_state: Any = None) -> float:
    """The median of the means of 2k + 1 random blocks. Up to ``k`` values may be infinite.

    >>> median_of_means([1, 2, 3, 4, float("inf")], k=2)
    3.0
    """
    require_count(k, "k", 0)
    values = _values(X)
    return _median_mean(values, location.random_blocks(values.size, k, random_state), 2 * k + 1)[0]


def _huber_with_infinities(values: Floats, c: float | None, steps: int, tol: float) -> float:
    """Each infinity becomes a finite value so far out that it is clipped all the same."""
    finite, signs = values[np.isfinite(values)], np.sign(values[np.isinf(values)])
    if c == np.inf or abs(signs.sum()) >= finite.size:
        # The finite values cannot balance the pull.
        return float(np.sign(signs.sum())) * np.inf
    low, high = finite.min(), finite.max()
    if c is None:
        mass = np.full(values.size, 1 / values.size)
        c = location.quartile_range(np.clip(values, low, high), mass)
    return huber(np.clip(values, low - 2 * c, high + 2 * c), c, steps, tol) if c else float(low)


def _median_mean(values: Floats, block: np.ndarray, count: int) -> tuple[float, int]:
    means = location.block_means(values, np.ones(values.size), block, count)
    index = location.median_block(means)
    return float(means[index]), index


def _values(X: Any) -> Floats:
    values = as_floats(X, "X")
    values = values[:, 0] if values.shape[1:] == (1,) else values
    as_vector(np.where(np.isinf(values), 0.0, values), "X")
    return np.array(values)
