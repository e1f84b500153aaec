"""What KL, χ² and Cressie–Read share."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar, Self

from gwsolve.arguments.partitions import Partition
from gwsolve.problem import Problem, Solution
from gwsolve.rules.ball import Ball
from gwsolve.solvers.closed_forms import TILT, ClosedForm
from gwsolve.solvers.held.power import HeldTilt


class PowerDivergence(Ball):
    """A ball of ``factor`` times the Cressie–Read divergence of power `exponent`."""

    factor: ClassVar[float] = 1.0

    @property
    @abstractmethod
    def exponent(self) -> float: ...

    @property
    def closed_form(self) -> ClosedForm:
        return ClosedForm(TILT, self.exponent, self.factor)

    def solve(self, problem: Problem) -> Solution:
        if problem.strata is None:
            return self.closed_form.in_ball(problem, self.radius, self.penalty)
        tilt = HeldTilt(problem, problem.strata, self.exponent)
        if self.penalty is None:
            return self._scaled(tilt.at_radius(self.bound / self.factor))
        solution = self._scaled(tilt.at_penalty(float(self.penalty) * self.factor))
        return replace(solution, penalty=float(self.penalty))

    def solve_held(self, problem: Problem, strata: Partition) -> Solution:
        return self.solve(problem)

    def calibrate(self, problem: Problem, ess: float) -> tuple[Self, Solution]:
        if problem.strata is None:
            solution = self.closed_form.at_ess(problem, ess)[1]
        else:
            tilt = HeldTilt(problem, problem.strata, self.exponent)
            solution = self._scaled(tilt.at_chi_square(1 / ess - 1))
        return self.with_params(radius=solution.divergence), solution

    def _scaled(self, solution: Solution) -> Solution:
        return replace(
            solution,
            divergence=(solution.divergence or 0.0) * self.factor,
            penalty=(solution.penalty or 0.0) / self.factor,
        )
