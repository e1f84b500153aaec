import math
from collections.abc import Callable, Iterator
from dataclasses import field, replace
from typing import Any, ClassVar, Self

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.graph.incidence import arc_matrices
from gwsolve.numerics.measures import inner
from gwsolve.problem import Problem, Solution
from gwsolve.rules.ball import Ball
from gwsolve.rules.base import CurvePoint, Property
from gwsolve.rules.kl import relative_entropy_expression
from gwsolve.solvers.conic import ConicForm
from gwsolve.solvers.geometric.entropic import EntropicWorstCase
from gwsolve.solvers.geometric.exact import ExactWorstCase
from gwsolve.solvers.geometric.proof import Proof
from gwsolve.solvers.ode.runs import Ladder, Run
from gwsolve.solvers.precedent import Precedent
from gwsolve.solvers.protocols import BallSolver
from gwsolve.solvers.scaled import ScaledProblem

#: The relative rounding of a mean over the samples.
_SUM_ROUNDING = 1e-13
#: On fewer nodes a curve is too rough to interpolate, and solving each point costs little.
_LEAST_OUTLINED = 5000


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
            return self._solved(problem, scaled, cost, lambda solver: solver.at_cost(cost))
        time = scaled.time_scale / 2 / float(self.penalty) if self.penalty else math.inf
        solution = self._solved(problem, scaled, time, lambda solver: solver.at_time(time))
        return replace(solution, penalty=float(self.penalty))

    def calibrate(self, problem: Problem, ess: float) -> tuple[Self, Solution]:
        scaled, target = ScaledProblem.of(problem), 1 / ess - 1
        solution = self._solved(
            problem, scaled, target, lambda solver: solver.at_chi_square(target)
        )
        return self.with_params(radius=solution.divergence), solution

    def weaker(self, problem: Problem, fractions: Floats) -> Iterator[tuple[Self, Solution]]:
        scaled = ScaledProblem.of(problem)
        cost = self.bound * scaled.layout.scale
        if self.entropy or not scaled.moves(cost):
            yield from super().weaker(problem, fractions)
            return
        end = self._curve_end(problem, scaled, cost)
        for run in ExactWorstCase(scaled, problem.tol).before(end, fractions):
            solution = self._solution(scaled, run)
            yield self.with_params(radius=solution.divergence), solution

    def outline(self, problem: Problem, fractions: Floats) -> list[CurvePoint] | None:
        if self.entropy or problem.base.size < _LEAST_OUTLINED:
            return None
        scaled = ScaledProblem.of(problem)
        if not scaled.moves(cost := self.bound * scaled.layout.scale):
            return None
        end = self._curve_end(problem, scaled, cost)
        found = ExactWorstCase(scaled, problem.tol).outline_before(end, fractions)
        radii, risks = found.costs / scaled.layout.scale, _mean(problem) + scaled.unit * found.gains
        risks = np.minimum(risks, problem.extremes[1])
        return list(map(CurvePoint, radii, radii, risks, 1 / (1 + found.chi_squares)))

    def bounds(self, problem: Problem, solution: Solution) -> tuple[float, float]:
        scaled = ScaledProblem.of(replace(problem, device="cpu"))
        radius = self.bound * scaled.layout.scale
        price = float(self.penalty or 0.0) / scaled.time_scale
        gains = (0.0, 0.0)
        if scaled.moves(radius) and scaled.moves(1 / 2 / price if price else math.inf):
            own = solution if isinstance(solution.resume, Precedent) else self.solve(problem)
            penalty = own.penalty if self.penalty is None else self.penalty
            time = scaled.time_scale / 2 / float(penalty) if penalty else math.inf
            proof = Proof(scaled, scaled.scaled_entropy(self.entropy), radius, price)
            potential = own.resume.potential if proof.entropy else None
            gains = proof.gains(time, potential, problem.tol, may_saturate=not own.resume.ladder)
        mean = _mean(problem)
        rounding = _SUM_ROUNDING * (problem.extremes[1] - mean) + 4 * math.ulp(mean)
        return mean + scaled.unit * gains[0] - rounding, mean + scaled.unit * gains[1] + rounding

    def _solved(
        self,
        problem: Problem,
        scaled: ScaledProblem,
        strength: float,
        ask: Callable[[BallSolver], Run],
    ) -> Solution:
        if not scaled.moves(strength):
            return self._solution(scaled, None)
        run, precedent = self._run(problem, scaled, ask)
        return replace(self._solution(scaled, run), resume=precedent)

    def _curve_end(self, problem: Problem, scaled: ScaledProblem, cost: float) -> Run:
        run, _ = self._run(problem, scaled, lambda solver: solver.at_cost(cost))
        return replace(run, ladder=None)

    def _run(
        self, problem: Problem, scaled: ScaledProblem, ask: Callable[[BallSolver], Run]
    ) -> tuple[Run, Precedent]:
        entropy = scaled.scaled_entropy(self.entropy)

        def solve(ladder: Ladder | None) -> Run:
            if entropy:
                return ask(EntropicWorstCase(scaled, entropy, problem.tol, ladder))
            return ask(ExactWorstCase(scaled, problem.tol, ladder))

        return Precedent.of(problem, scaled, "ball", entropy).follow(solve, scaled)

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


def _mean(problem: Problem) -> float:
    return problem.extremes[1] + problem.loss_range * inner(problem.base, problem.unit_losses)
