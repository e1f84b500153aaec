from typing import Any, ClassVar

from gwsolve.problem import Problem
from gwsolve.rules.power_divergence import PowerDivergence
from gwsolve.solvers.conic import ConicForm


class CressieRead(PowerDivergence):
    """The ball ``Σ q·f(p/q) ≤ radius``, ``f(t) = (tᵏ − kt + k − 1)/(k(k − 1))``, k = ``power`` > 1.

    It nears KL as the power falls to 1, is half of χ² at 2, and nears CVaR as the power grows.

    >>> from gwsolve import reweight
    >>> reweight([0, 1], CressieRead(power=2, radius=0.125)).weights.round(3)
    array([0.25, 0.75])
    """

    power: float = 2.0

    ranges: ClassVar[dict[str, str]] = PowerDivergence.ranges | {"power": "(1, inf)"}

    @property
    def exponent(self) -> float:
        return float(self.power)

    def conic(self, weights: Any, problem: Problem, slices: int) -> ConicForm:
        import cvxpy as cp

        power, base = self.exponent, problem.base
        moment = base @ cp.power(cp.multiply(weights, 1 / base), power, max_denom=2**16)
        return ConicForm([], (moment - 1) / (power * (power - 1)))
