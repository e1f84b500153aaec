from typing import Any

import numpy as np

from gwsolve.problem import Problem
from gwsolve.rules.power_divergence import PowerDivergence
from gwsolve.solvers.conic import ConicForm


class ChiSquare(PowerDivergence):
    """The ball ``Σ (p − q)²/q ≤ radius``. Its worst case is ``p ∝ q·(ℓ − η)₊``.

    >>> from gwsolve import reweight
    >>> reweight([0, 1], ChiSquare(radius=0.25)).weights.round(3)
    array([0.25, 0.75])
    """

    factor = 2.0

    @property
    def exponent(self) -> float:
        return 2.0

    def conic(self, weights: Any, problem: Problem, slices: int) -> ConicForm:
        import cvxpy as cp

        base = problem.base
        return ConicForm([], cp.sum_squares(cp.multiply(weights - base, 1 / np.sqrt(base))))
