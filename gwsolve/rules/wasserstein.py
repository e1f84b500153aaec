from typing import Any

import numpy as np

from gwsolve.kernels import hops
from gwsolve.kernels.threads import over_chunks
from gwsolve.numerics.selection import cut_at, cut_from_top
from gwsolve.problem import Problem, Solution
from gwsolve.rules.ball import Ball
from gwsolve.rules.incidence import arc_matrices
from gwsolve.solvers.conic import ConicForm
from gwsolve.solvers.terrain import Terrain


class Wasserstein(Ball):
    """Support-restricted transport: mass moves along one edge at most, at ``1/w`` a unit.

    >>> from gwsolve import reweight
    >>> reweight([0, 1], Wasserstein(radius=0.1), graph=[[0, 2], [2, 0]]).weights.round(3)
    array([0.3, 0.7])
    """

    needs_graph = True

    def solve(self, problem: Problem) -> Solution:
        terrain = Terrain.of(problem, local=True)
        arrays = (*terrain.layout.arcs, terrain.height, terrain.base)
        parts = over_chunks(hops.segments, terrain.layout.size, *arrays)
        slopes, costs = (np.concatenate(field) for field in zip(*parts, strict=True))
        budget, taken = self.bound * terrain.layout.scale, 0.0
        if self.penalty is not None:
            cut = cut_at(slopes, costs, min(float(self.penalty) / terrain.time_scale, 1e300))
        elif budget >= costs.sum():
            cut = cut_at(slopes, costs, 0.0)
        else:
            cut = cut_from_top(slopes, costs, budget)
            taken = min(max(budget - cut.above, 0.0), cut.tied)
        mass = hops.move(*arrays, cut.value, taken / cut.tied if taken else 0.0)
        penalty = cut.value * terrain.time_scale if self.penalty is None else float(self.penalty)
        return Solution(
            terrain.to_samples(mass), (cut.above + taken) / terrain.layout.scale, penalty
        )

    def weak_strength(self, problem: Problem, target: float) -> float:
        return super().weak_strength(problem, target) / problem.layout.scale

    def conic(self, weights: Any, problem: Problem, slices: int) -> ConicForm:
        import cvxpy as cp

        leaving, entering, conductances = arc_matrices(problem)
        size, base = problem.base.size, problem.base
        if not conductances.size:
            return ConicForm([weights == base])
        moved = cp.Variable(conductances.size, nonneg=True)
        constraints = [
            leaving @ moved <= size * base,
            size * weights == size * base + (entering - leaving) @ moved,
        ]
        return ConicForm(constraints, moved @ (1 / conductances) / size)
