import math
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from gwsolve.errors import ConvergenceError
from gwsolve.numerics.measures import l1_distance
from gwsolve.problem import Problem, Solution
from gwsolve.rules.kl import relative_entropy_expression
from gwsolve.rules.power_divergence import PowerDivergence
from gwsolve.solvers.brackets import Bracket
from gwsolve.solvers.conic import ConicForm
from gwsolve.solvers.duals import DualForm, power_dual
from gwsolve.solvers.reciprocal import ReciprocalTilt

#: The conic form divides by k·(k − 1), which magnifies a solver's tolerance of about 1e-8.
_LEAST_CONIC_BEND = 9e-5
#: An interior-point method finds weights only to about the square root of its tolerance.
_CONIC_ACCURACY = 1e-3


class CressieRead(PowerDivergence):
    """The ball ``Σ q·f(p/q) ≤ radius``, ``f(t) = (tᵏ − kt + k − 1)/(k(k − 1))``, for k = ``power``.

    Here q are the base weights and p the new weights. The powers 0 and 1 are limits.

    ===== ====================================================
    power the divergence
    ===== ====================================================
    −1    half of Neyman's χ², ``Σ (p − q)²/p``
    0     empirical likelihood, ``Σ q·log(q/p)``
    ½     Hellinger's, ``2·Σ (√p − √q)²``
    1     `KL`
    2     half of `ChiSquare`; the ball nears `CVaR` beyond it
    ===== ====================================================

    Parameters
    ----------
    power
        The exponent k, any real number. Below 1, no weight is zero until all is on the top loss.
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
    >>> reweight([0, 1], CressieRead(power=-1, radius=1 / 6)).weights.round(3)
    array([0.25, 0.75])
    """

    power: float = 2.0

    ranges: ClassVar[dict[str, str]] = PowerDivergence.ranges | {"power": "(-inf, inf)"}

    @property
    def exponent(self) -> float:
        return float(self.power)

    def solve(self, problem: Problem) -> Solution:
        if self.exponent >= 1 or problem.strata is not None:
            return super().solve(problem)
        tilt = ReciprocalTilt(problem, self.exponent)
        if self.penalty is None:
            return tilt.at_radius(self.bound)
        return replace(tilt.at_penalty(float(self.penalty)), penalty=float(self.penalty))

    def calibrate(self, problem: Problem, ess: float) -> tuple[Self, Solution]:
        if self.exponent >= 1 or problem.strata is not None:
            return super().calibrate(problem, ess)
        solution = ReciprocalTilt(problem, self.exponent).at_chi_square(1 / ess - 1)
        return self.with_params(radius=solution.divergence), solution

    def dual(self, losses: Any, multiplier: Any, problem: Problem) -> DualForm:
        self._require_resolved()
        return power_dual(losses, multiplier, self.exponent, problem)

    def bounds(self, problem: Problem, solution: Solution) -> tuple[float, float]:
        bracket = Bracket(problem, self.bound, self.penalty)
        return bracket.of_power(solution, self.exponent, self.factor)

    def conic(self, weights: Any, problem: Problem, slices: int) -> ConicForm:
        import cvxpy as cp

        power, base = self.exponent, problem.base
        self._require_resolved()
        if power == 1:
            return ConicForm([], relative_entropy_expression(weights, base))
        ratios, bend = cp.multiply(weights, 1 / base), power * (power - 1)
        if power == 0:
            return ConicForm([], -base @ cp.log(ratios))
        if power < 1:
            return ConicForm([], (base @ cp.power(ratios, power, max_denom=2**16) - 1) / bend)
        # Σ q·(p/q)ᵏ can be huge, so each term is measured against the most that the ball allows.
        affordable = problem.loss_range / self.penalty if self.penalty else self.bound
        most = 1.0 if affordable == math.inf else 1 + bend * affordable
        units = np.minimum((most / base) ** (1 / power) * base, 1.0) * base.size ** (-1 / power)
        terms = cp.power(cp.multiply(weights, 1 / units), power, max_denom=2**16)
        return ConicForm([], ((base * (units / base) ** power) @ terms - 1) / bend)

    def solve_conic(self, problem: Problem) -> Solution:
        """At a high power Clarabel can call a wrong answer optimal, so it must pass a check."""
        if self.exponent <= 0 and self.bound == math.inf and not self.penalty:
            # The answer's divergence is infinite, so no program holds it.
            return self.solve(problem)
        solution = super().solve_conic(problem)
        miss = l1_distance(solution.weights, self.solve(problem).weights)
        if miss > max(problem.tol, _CONIC_ACCURACY):
            raise ConvergenceError(
                f"cvxpy cannot resolve {self!r} here: its weights are {miss:.1g} from the closed "
                "form's; use solver='auto'"
            )
        return solution

    def _require_resolved(self) -> None:
        if 0 < abs(self.exponent * (self.exponent - 1)) < _LEAST_CONIC_BEND:
            limit = "KL" if self.exponent > 0.5 else "power=0"
            raise ValueError(
                f"cvxpy cannot resolve power={self.power}, so close to {round(self.exponent)}; "
                f"use {limit}, or reweight(..., solver='auto')"
            )
