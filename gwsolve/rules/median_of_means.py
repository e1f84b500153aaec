from typing import Any

import numpy as np

from gwsolve.arguments.arrays import Indices, require_count
from gwsolve.numerics import location
from gwsolve.problem import Problem, Solution
from gwsolve.rules.base import Property, Rule
from gwsolve.solvers import conic


class MedianOfMeans(Rule):
    """All weight on the block whose mean is the median of 2k + 1 random blocks.

    Within that block, weights keep the proportions of the base weights.

    Parameters
    ----------
    k
        Up to this many outliers cannot move the risk far. ``None`` counts the losses further than
        1.45 inter-quartile ranges from the median.
    random_state
        Seeds the blocks: anything that ``numpy.random.default_rng`` takes.

    Examples
    --------
    >>> from gwsolve import reweight
    >>> reweight([1, 2, 3, 4, 1000], MedianOfMeans(k=2)).risk
    3.0
    """

    k: int | None = None
    random_state: Any = None

    trains_by_descent = False
    discounts_outliers = True

    @property
    def properties(self) -> Property:
        return Property.SCALE_FREE

    def validate(self) -> None:
        if self.k is not None:
            require_count(self.k, "k", 0)

    def solve(self, problem: Problem) -> Solution:
        losses, base = problem.losses, problem.base
        block, count = self._blocks(problem)
        middle = location.median_block(location.block_means(losses, base, block, count))
        members = np.flatnonzero(block == middle)
        weights = np.zeros(base.size)
        weights[members] = base[members] / base[members].sum()
        return Solution(weights)

    def solve_conic(self, problem: Problem) -> Solution:
        """On the same blocks as `solve`, and with nothing else of it."""
        import cvxpy as cp

        block, _ = self._blocks(problem)
        shares = problem.base / np.bincount(block, problem.base)[block]
        # The median depends on the order alone, and ranks are well scaled beside any outlier.
        _, ranks = np.unique(np.bincount(block, shares * problem.losses), return_inverse=True)
        median: Any = cp.Variable()
        conic.run(cp.Minimize(cp.norm1(ranks - median)), [])
        return Solution(shares * (block == np.argmin(np.abs(ranks - median.value))))

    def _blocks(self, problem: Problem) -> tuple[Indices, int]:
        """Each sample's block, and their number."""
        k = location.outlier_count(problem.losses, problem.base) if self.k is None else int(self.k)
        return location.random_blocks(problem.base.size, k, self.random_state), 2 * k + 1
