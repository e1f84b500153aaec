"""What KL, χ² and Cressie–Read share."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar, Self

from gwsolve.arguments.partitions import Partition
from gwsolve.problem import Problem, Solution
from gwsolve.rules.ball import Ball
from gwsolve.solvers.held.power import HeldTilt
from gwsolve.solvers.tilt import Tilt


class PowerDivergence(Ball):
    """A ball of ``factor`` times the Cressie–Read divergence of power `exponent`."""

    factor: ClassVar[float] = 1.0

    @property
    @abstractmethod
    def exponent(self) -> float: ...

    def solve(self, problem: Problem) -> Solution:
        tilt = self._tilt(problem)
        if self.penalty is None:
            return self._scaled(tilt.at_radius(self.bound / self.factor))
        solution = self._scaled(tilt.at_penalty(float(self.penalty) * self.factor))
        return replace(solution, penalty=float(self.penalty))

    def solve_held(self, problem: Problem, strata: Partition) -> Solution:
        return self.solve(problem)

    def calibrate(self, problem: Problem, ess: float) -> tuple[Self, Solution]:
        solution = self._scaled(self._tilt(problem).at_chi_square(1 / ess - 1))
        return self.with_params(radius=solution.divergence), solution

    def _tilt(self, problem: Problem) -> Tilt | HeldTilt:
        if problem.strata is None:
            return Tilt(problem, self.exponent)
        return HeldTilt(problem, problem.strata, self.exponent)

    def _scaled(self, solution: Solution) -> Solution:
        return replace(
            solution,
            divergence=(solution.divergence or 0.0) * self.factor,
            penalty=(solution.penalty or 0.0) / self.factor,
        )
