import math
from collections.abc import Iterator
from dataclasses import field, replace
from typing import Any, ClassVar, Self

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.problem import Problem, Solution
from gwsolve.rules.ball import Ball
from gwsolve.rules.base import Property
from gwsolve.rules.incidence import arc_matrices
from gwsolve.rules.kl import relative_entropy_expression
from gwsolve.solvers.conic import ConicForm
from gwsolve.solvers.geometric.entropic import EntropicWorstCase
from gwsolve.solvers.geometric.exact import ExactWorstCase
from gwsolve.solvers.ode.refinement import Run
from gwsolve.solvers.terrain import Terrain


class GeometricWasserstein(Ball):
    """The exact worst case over ``GW²(q, p) ≤ radius``, where mass flows along the graph's edges.

    It maximises ``⟨ℓ, p⟩ − entropy·KL(p‖q)``. Weight goes to regions of high loss rather than to
    single samples.

    >>> from gwsolve import reweight
    >>> rule = GeometricWasserstein(penalty=0.25)
    >>> reweight([0, 1], rule, graph=[[0, 1], [1, 0]]).weights.round(2)
    array([0.12, 0.88])
    """

    entropy: float = field(default=0.0, kw_only=True)

    ranges: ClassVar[dict[str, str]] = Ball.ranges | {"entropy": "[0, inf)"}
    needs_graph = True
    is_sliced = True
    trains_by_descent = True
    discounts_outliers = False

    @property
    def properties(self) -> Property:
        return super().properties & ~Property.SCALE_FREE if self.entropy else super().properties

    def solve(self, problem: Problem) -> Solution:
        terrain = Terrain.of(problem)
        if self.penalty is None:
            cost = self.bound * terrain.layout.scale
            run = self._solver(terrain, problem).at_cost(cost) if terrain.moves(cost) else None
            return self._solution(terrain, run)
        time = terrain.time_scale / 2 / float(self.penalty) if self.penalty else math.inf
        run = self._solver(terrain, problem).at_time(time) if terrain.moves(time) else None
        return replace(self._solution(terrain, run), penalty=float(self.penalty))

    def calibrate(self, problem: Problem, ess: float) -> tuple[Self, Solution]:
        terrain, target = Terrain.of(problem), 1 / ess - 1
        run = (
            self._solver(terrain, problem).at_chi_square(target) if terrain.moves(target) else None
        )
        solution = self._solution(terrain, run)
        return self.with_params(radius=solution.divergence), solution

    def weaker(self, problem: Problem, fractions: Floats) -> Iterator[tuple[Self, Solution]]:
        terrain = Terrain.of(problem)
        cost = self.bound * terrain.layout.scale
        if self.entropy or not terrain.moves(cost):
            yield from super().weaker(problem, fractions)
            return
        solver = ExactWorstCase(terrain, problem.tol)
        for run in solver.before(solver.at_cost(cost), fractions):
            solution = self._solution(terrain, run)
            yield self.with_params(radius=solution.divergence), solution

    def _solver(self, terrain: Terrain, problem: Problem) -> ExactWorstCase | EntropicWorstCase:
        if entropy := terrain.scaled_entropy(self.entropy):
            return EntropicWorstCase(terrain, entropy, problem.tol)
        return ExactWorstCase(terrain, problem.tol)

    def _solution(self, terrain: Terrain, run: Run | None) -> Solution:
        if run is None:
            return Solution(
                terrain.to_samples(terrain.base), 0.0, 0.0 if terrain.is_flat else math.inf
            )
        return Solution(
            terrain.to_samples(run.weights),
            divergence=run.cost / terrain.layout.scale,
            penalty=terrain.time_scale / 2 / run.time,
            error=run.error,
            regulariser=terrain.entropy_charge(run.weights, self.entropy),
        )

    def conic(self, weights: Any, problem: Problem, slices: int) -> ConicForm:
        """Σ m²/(w·p) over arcs and slices, with p taken at each slice's midpoint."""
        import cvxpy as cp

        leaving, entering, conductances = arc_matrices(problem)
        size, base = problem.base.size, problem.base
        if not conductances.size:
            return ConicForm([weights == base])
        mass = cp.Variable((size, slices + 1), nonneg=True)
        flux = cp.Variable((conductances.size, slices), nonneg=True)
        action = cp.Variable(flux.shape)
        middle = leaving.T @ (mass[:, 1:] + mass[:, :-1]) / 2
        cone = [cp.vec(side, order="F") for side in (action + middle, 2 * flux, action - middle)]
        constraints = [
            mass[:, 0] == size * base,
            mass[:, -1] == size * weights,
            slices * (mass[:, 1:] - mass[:, :-1]) == (entering - leaving) @ flux,
            cp.SOC(cone[0], cp.vstack(cone[1:])),
        ]
        divergence = cp.sum(np.reciprocal(conductances) @ action) / (size * slices)
        entropy = self.entropy * relative_entropy_expression(weights, base) if self.entropy else 0.0
        return ConicForm(constraints, divergence, entropy)
