import math
from collections.abc import Iterator
from dataclasses import field, replace
from typing import Any, ClassVar, Self

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.graph.incidence import arc_matrices
from gwsolve.problem import Problem, Solution
from gwsolve.rules.ball import Ball
from gwsolve.rules.base import Property
from gwsolve.rules.kl import relative_entropy_expression
from gwsolve.solvers.conic import ConicForm
from gwsolve.solvers.geometric.entropic import EntropicWorstCase
from gwsolve.solvers.geometric.exact import ExactWorstCase
from gwsolve.solvers.ode.refinement import Run
from gwsolve.solvers.protocols import BallSolver
from gwsolve.solvers.scaled import ScaledProblem


class GeometricWasserstein(Ball):
    """The exact worst case over ``GW²(q, p) ≤ radius``, where mass flows along the graph's edges.

    It maximises ``⟨ℓ, p⟩ − entropy·KL(p‖q)``. Weight goes to regions of high loss rather than to
    single samples.

    Here ℓ are the losses, q the base weights and p the new weights.
    GW² is the least ``∫₀¹ Σ m²/(w·p) dt`` over paths from q to p, where m is the flux along an
    edge of conductance w and p the mass at its source (Liu et al., 2022). It needs ``graph=``.

    Parameters
    ----------
    radius
        The bound on the divergence. It may be infinite.
    penalty
        The price of a unit of divergence, in the units of the losses.
    ess
        The effective sample size ``1 / Σ p²/q`` to shift to, as a fraction. Give one of these
        three strengths; with none, ``ess`` is 0.5.
    entropy
        The price of KL(p‖q), in the units of the losses. Any keeps every weight positive.

    Examples
    --------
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
        scaled = ScaledProblem.of(problem)
        if self.penalty is None:
            cost = self.bound * scaled.layout.scale
            run = self._solver(scaled, problem).at_cost(cost) if scaled.moves(cost) else None
            return self._solution(scaled, run)
        time = scaled.time_scale / 2 / float(self.penalty) if self.penalty else math.inf
        run = self._solver(scaled, problem).at_time(time) if scaled.moves(time) else None
        return replace(self._solution(scaled, run), penalty=float(self.penalty))

    def calibrate(self, problem: Problem, ess: float) -> tuple[Self, Solution]:
        scaled, target = ScaledProblem.of(problem), 1 / ess - 1
        run = self._solver(scaled, problem).at_chi_square(target) if scaled.moves(target) else None
        solution = self._solution(scaled, run)
        return self.with_params(radius=solution.divergence), solution

    def weaker(self, problem: Problem, fractions: Floats) -> Iterator[tuple[Self, Solution]]:
        scaled = ScaledProblem.of(problem)
        cost = self.bound * scaled.layout.scale
        if self.entropy or not scaled.moves(cost):
            yield from super().weaker(problem, fractions)
            return
        solver = ExactWorstCase(scaled, problem.tol)
        for run in solver.before(solver.at_cost(cost), fractions):
            solution = self._solution(scaled, run)
            yield self.with_params(radius=solution.divergence), solution

    def _solver(self, scaled: ScaledProblem, problem: Problem) -> BallSolver:
        if entropy := scaled.scaled_entropy(self.entropy):
            return EntropicWorstCase(scaled, entropy, problem.tol)
        return ExactWorstCase(scaled, problem.tol)

    def _solution(self, scaled: ScaledProblem, run: Run | None) -> Solution:
        if run is None:
            return Solution(
                scaled.to_samples(scaled.base),
                divergence=0.0,
                penalty=0.0 if scaled.is_flat else math.inf,
            )
        return Solution(
            scaled.to_samples(run.weights),
            divergence=run.cost / scaled.layout.scale,
            penalty=scaled.time_scale / 2 / run.time,
            error=run.error,
            regulariser=scaled.entropy_charge(run.weights, self.entropy),
        )

    def conic(self, weights: Any, problem: Problem, slices: int) -> ConicForm:
        """Σ m²/(w·p) over arcs and slices, with p taken at each slice's midpoint."""
        import cvxpy as cp

        leaving, entering, conductances = arc_matrices(problem.graph)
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
