from dataclasses import KW_ONLY
from typing import ClassVar, Self

from gwsolve.problem import Problem, Solution
from gwsolve.rules.base import Property, Rule
from gwsolve.solvers.flow.integration import Flow
from gwsolve.solvers.ode.refinement import Run
from gwsolve.solvers.terrain import Terrain


class GradientFlow(Rule):
    """The paper's approximation (Liu et al., 2022, Equation 5), run for ``time``.

    Mass moves from i to j at rate ``w·p_i·(ξ_j − ξ_i)₊``, where ``ξ = ℓ − entropy·log(p/q)``.
    With ``step`` it takes the paper's fixed Euler steps (Equation 6), and ``tol`` plays no part.

    >>> from gwsolve import reweight
    >>> reweight([0, 1], GradientFlow(time=1, step=0.5), graph=[[0, 1], [1, 0]]).weights
    array([0.125, 0.875])
    """

    _: KW_ONLY
    time: float | None = None
    ess: float | None = None
    entropy: float = 0.0
    step: float | None = None

    strengths = ("time", "ess")
    ranges: ClassVar[dict[str, str]] = {
        "time": "[0, inf]",
        "ess": "(0, 1]",
        "entropy": "[0, inf)",
        "step": "(0, inf)",
    }
    needs_graph = True
    trains_by_descent = False
    discounts_outliers = False

    @property
    def properties(self) -> Property:
        has_units = self.time is not None or self.entropy or self.step
        return Property.ADVERSARIAL | (Property.NONE if has_units else Property.SCALE_FREE)

    def solve(self, problem: Problem) -> Solution:
        terrain = Terrain.of(problem, local=True)
        time = float(self.time or 0.0) * terrain.time_scale
        run = self._flow(terrain, problem).at_time(time) if terrain.moves(time) else None
        return self._solution(terrain, run)

    def calibrate(self, problem: Problem, ess: float) -> tuple[Self, Solution]:
        terrain, target = Terrain.of(problem, local=True), 1 / ess - 1
        run = self._flow(terrain, problem).at_chi_square(target) if terrain.moves(target) else None
        time = run.time / terrain.time_scale if run else 0.0
        return self.with_params(time=time), self._solution(terrain, run)

    def _flow(self, terrain: Terrain, problem: Problem) -> Flow:
        step = None if self.step is None else float(self.step) * terrain.time_scale
        return Flow(terrain, terrain.scaled_entropy(self.entropy), step, problem.tol)

    def _solution(self, terrain: Terrain, run: Run | None) -> Solution:
        run = run or Run(terrain.base, 0.0)
        charge = terrain.entropy_charge(run.weights, self.entropy)
        return Solution(terrain.to_samples(run.weights), error=run.error, regulariser=charge)
