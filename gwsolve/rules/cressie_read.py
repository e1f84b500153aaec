import math
from typing import Any, ClassVar

import numpy as np

from gwsolve.errors import ConvergenceError
from gwsolve.numerics.measures import l1_distance
from gwsolve.problem import Problem, Solution
from gwsolve.rules.power_divergence import PowerDivergence
from gwsolve.solvers.conic import ConicForm
from gwsolve.solvers.duals import DualForm, power_dual

#: The conic form divides by power − 1, which magnifies a solver's tolerance of about 1e-8.
_LEAST_CONIC_POWER = 1.0001
#: An interior-point method finds weights only to about the square root of its tolerance.
_CONIC_ACCURACY = 1e-3


class CressieRead(PowerDivergence):
    """The ball ``Σ q·f(p/q) ≤ radius``, ``f(t) = (tᵏ − kt + k − 1)/(k(k − 1))``, k = ``power`` > 1.

    It nears KL as the power falls to 1, is half of χ² at 2, and nears CVaR as the power grows.

    Here q are the base weights and p the new weights.

    Parameters
    ----------
    power
        The exponent k.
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
    >>> reweight([0, 1], CressieRead(power=2, radius=0.125)).weights.round(3)
    array([0.25, 0.75])
    """

    power: float = 2.0

    ranges: ClassVar[dict[str, str]] = PowerDivergence.ranges | {"power": "(1, inf)"}

    @property
    def exponent(self) -> float:
        return float(self.power)

    def dual(self, losses: Any, multiplier: Any, problem: Problem) -> DualForm:
        return power_dual(losses, multiplier, self.exponent, problem)

    def conic(self, weights: Any, problem: Problem, slices: int) -> ConicForm:
        import cvxpy as cp

        power, base = self.exponent, problem.base
        if power < _LEAST_CONIC_POWER:
            raise ValueError(
                f"cvxpy cannot resolve power={power}, so close to 1; use KL, a power of at least "
                f"{_LEAST_CONIC_POWER}, or reweight(..., solver='auto')"
            )
        # Σ q·(p/q)ᵏ can be huge, so each term is measured against the most that the ball allows.
        bend = power * (power - 1)
        affordable = problem.loss_range / self.penalty if self.penalty else self.bound
        most = 1.0 if affordable == math.inf else 1 + bend * affordable
        units = np.minimum((most / base) ** (1 / power) * base, 1.0) * base.size ** (-1 / power)
        terms = cp.power(cp.multiply(weights, 1 / units), power, max_denom=2**16)
        return ConicForm([], ((base * (units / base) ** power) @ terms - 1) / bend)

    def solve_conic(self, problem: Problem) -> Solution:
        """At a high power Clarabel can call a wrong answer optimal, so it must pass a check."""
        solution = super().solve_conic(problem)
        miss = l1_distance(solution.weights, self.solve(problem).weights)
        if miss > max(problem.tol, _CONIC_ACCURACY):
            raise ConvergenceError(
                f"cvxpy cannot resolve {self!r} here: its weights are {miss:.1g} from the closed "
                "form's; use solver='auto'"
            )
        return solution
