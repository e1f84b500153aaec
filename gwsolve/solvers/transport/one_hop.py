"""The worst case where mass moves along one edge of a graph, from every node's whole hull."""

import numpy as np

from gwsolve.kernels.arcs import hops
from gwsolve.kernels.threads import over_chunks
from gwsolve.numerics.selection import cut_at, cut_from_top
from gwsolve.problem import Problem, Solution
from gwsolve.solvers.scaled import ScaledProblem

#: Dearer than any move is worth, and finite, as the kernels need.
_HIGHEST_PRICE = 1e300


def solve_on_graph(problem: Problem, radius: float, penalty: float | None) -> Solution:
    scaled = ScaledProblem.of(problem, local=True)
    arrays = (*scaled.layout.arcs, scaled.losses, scaled.base)
    parts = over_chunks(hops.segments, scaled.layout.size, *arrays)
    slopes, costs = (np.concatenate(field) for field in zip(*parts, strict=True))
    budget, taken = radius * scaled.layout.scale, 0.0
    if penalty is not None:
        cut = cut_at(slopes, costs, min(float(penalty) / scaled.time_scale, _HIGHEST_PRICE))
    elif budget >= costs.sum():
        cut = cut_at(slopes, costs, 0.0)
    else:
        cut = cut_from_top(slopes, costs, budget)
        taken = min(max(budget - cut.above, 0.0), cut.tied)
    mass = hops.move(*arrays, cut.value, taken / cut.tied if taken else 0.0)
    penalty = cut.value * scaled.time_scale if penalty is None else float(penalty)
    return Solution(scaled.to_samples(mass), (cut.above + taken) / scaled.layout.scale, penalty)
