from typing import Any

import numpy as np

from gwsolve.problem import Problem, Solution
from gwsolve.rules.power_divergence import PowerDivergence
from gwsolve.solvers.brackets import Bracket
from gwsolve.solvers.conic import ConicForm
from gwsolve.solvers.duals import DualForm, power_dual


class ChiSquare(PowerDivergence):
    """The ball ``Σ (p − q)²/q ≤ radius``. Its worst case is ``p ∝ q·(ℓ − η)₊``.

    Here ℓ are the losses, q the base weights and p the new weights.
    The threshold η is set by the strength.

    Parameters
    ----------
    radius
        The bound on the divergence. It may be infinite.
    penalty
        The price of a unit of divergence, in the units of the losses.
    ess
        The effective sample size ``1 / Σ p²/q`` to shift to, as a fraction. Give one of these
        three strengths; with none, ``ess`` is 0.5.

    Examples
    --------
    >>> from gwsolve import reweight
    >>> reweight([0, 1], ChiSquare(radius=0.25)).weights.round(3)
    array([0.25, 0.75])
    """

    factor = 2.0

    @property
    def exponent(self) -> float:
        return 2.0

    def dual(self, losses: Any, multiplier: Any, problem: Problem) -> DualForm:
        return power_dual(losses, multiplier * self.factor, self.exponent, problem)

    def bounds(self, problem: Problem, solution: Solution) -> tuple[float, float]:
        bracket = Bracket(problem, self.bound, self.penalty)
        return bracket.of_power(solution, self.exponent, self.factor)

    def conic(self, weights: Any, problem: Problem, slices: int) -> ConicForm:
        import cvxpy as cp

        base = problem.base
        return ConicForm([], cp.sum_squares(cp.multiply(weights - base, 1 / np.sqrt(base))))
