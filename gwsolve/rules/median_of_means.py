from collections.abc import Callable
from typing import Any

import numpy as np

from gwsolve.arguments.arrays import Floats, require_count
from gwsolve.numerics import location
from gwsolve.problem import Problem, Solution
from gwsolve.rules.base import Property, Rule
from gwsolve.solvers import conic


class MedianOfMeans(Rule):
    """All weight on the block whose mean is the median of 2k + 1 random blocks.

    Up to ``k`` outliers cannot move it far. ``k=None`` counts the losses further than 1.45
    inter-quartile ranges from the median.

    >>> from gwsolve import reweight
    >>> reweight([1, 2, 3, 4, 1000], MedianOfMeans(k=2)).risk
    3.0
    """

    k: int | None = None
    random_state: Any = None

    @property
    def properties(self) -> Property:
        return Property.SCALE_FREE

    def validate(self) -> None:
        if self.k is not None:
            require_count(self.k, "k", 0)

    def solve(self, problem: Problem) -> Solution:
        return self._weigh(problem, location.median_block)

    def solve_conic(self, problem: Problem) -> Solution:
        return self._weigh(problem, _conic_median_block)

    def _weigh(self, problem: Problem, choose: Callable[[Floats], int]) -> Solution:
        losses, base = problem.losses, problem.base
        k = location.outlier_count(losses, base) if self.k is None else int(self.k)
        block = location.random_blocks(base.size, k, self.random_state)
        members = np.flatnonzero(
            block == choose(location.block_means(losses, base, block, 2 * k + 1))
        )
        weights = np.zeros(base.size)
        weights[members] = base[members] / base[members].sum()
        return Solution(weights)


def _conic_median_block(means: Floats) -> int:
    import cvxpy as cp

    # The median depends on the order alone, and ranks are well scaled whatever the outliers are.
    _, ranks = np.unique(means, return_inverse=True)
    median: Any = cp.Variable()
    conic.run(cp.Minimize(cp.norm1(ranks - median)), [])
    return int(np.argmin(np.abs(ranks - median.value)))
