from typing import Any

import numpy as np

from gwsolve.graph.incidence import arc_matrices
from gwsolve.kernels.arcs import hops
from gwsolve.kernels.threads import over_chunks
from gwsolve.numerics.selection import cut_at, cut_from_top
from gwsolve.problem import Problem, Solution
from gwsolve.rules.ball import Ball
from gwsolve.solvers.conic import ConicForm
from gwsolve.solvers.scaled import ScaledProblem

#: Dearer than any move is worth, and finite, as the kernels need.
_HIGHEST_PRICE = 1e300


class Wasserstein(Ball):
    """Support-restricted transport: mass moves along one edge at most, at ``1/w`` a unit.

    Here w is the edge's conductance, and the divergence is the least total cost of the moves.
    It needs ``graph=``.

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
    >>> reweight([0, 1], Wasserstein(radius=0.1), graph=[[0, 2], [2, 0]]).weights.round(3)
    array([0.3, 0.7])
    """

    needs_graph = True

    def solve(self, problem: Problem) -> Solution:
        scaled = ScaledProblem.of(problem, local=True)
        arrays = (*scaled.layout.arcs, scaled.losses, scaled.base)
        parts = over_chunks(hops.segments, scaled.layout.size, *arrays)
        slopes, costs = (np.concatenate(field) for field in zip(*parts, strict=True))
        budget, taken = self.bound * scaled.layout.scale, 0.0
        if self.penalty is not None:
            cut = cut_at(
                slopes, costs, min(float(self.penalty) / scaled.time_scale, _HIGHEST_PRICE)
            )
        elif budget >= costs.sum():
            cut = cut_at(slopes, costs, 0.0)
        else:
            cut = cut_from_top(slopes, costs, budget)
            taken = min(max(budget - cut.above, 0.0), cut.tied)
        mass = hops.move(*arrays, cut.value, taken / cut.tied if taken else 0.0)
        penalty = cut.value * scaled.time_scale if self.penalty is None else float(self.penalty)
        return Solution(scaled.to_samples(mass), (cut.above + taken) / scaled.layout.scale, penalty)

    def weak_strength(self, problem: Problem, target: float) -> float:
        return super().weak_strength(problem, target) / problem.layout.scale

    def conic(self, weights: Any, problem: Problem, slices: int) -> ConicForm:
        import cvxpy as cp

        leaving, entering, conductances = arc_matrices(problem.graph)
        size, base = problem.base.size, problem.base
        if not conductances.size:
            return ConicForm([weights == base])
        moved = cp.Variable(conductances.size, nonneg=True)
        constraints = [
            leaving @ moved <= size * base,
            size * weights == size * base + (entering - leaving) @ moved,
        ]
        return ConicForm(constraints, moved @ (1 / conductances) / size)
