"""The linearised flow with entropy, for step limits and Newton's method."""

from gwsolve.arrays import Floats, Indices
from gwsolve.kernels.formulas import arcs_of, conductance, span
from gwsolve.kernels.jit import gather_kernel


@gather_kernel
def flow_jacobian(
    start: int,
    stop: int,
    indptr: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    mass: Floats,
    entropy: float,
    diagonal: Floats,
    coupling: Floats | None,
) -> None:
    """The derivative of the net inflow in log p: ``−diagonal`` on nodes, ``coupling`` on arcs."""
    for node in span(start, stop):
        total = 0.0
        for arc in arcs_of(indptr, node):
            other = indices[arc]
            rise = potential[other] - potential[node]
            donor = conductance(weights, arc) * (mass[node] if rise >= 0.0 else mass[other])
            total += donor * (entropy + max(rise, 0.0))
            if coupling is not None:
                coupling[arc] = donor * (entropy + max(-rise, 0.0))
        diagonal[node] = total


@gather_kernel
def gauss_seidel(
    indptr: Indices,
    indices: Indices,
    coupling: Floats,
    diagonal: Floats,
    visit: Indices,
    target: Floats,
    solution: Floats,
) -> None:
    """One sweep on diagonal·x − coupling·x = target, in place, in the order of ``visit``."""
    for node in visit:
        total = target[node]
        for arc in arcs_of(indptr, node):
            total += coupling[arc] * solution[indices[arc]]
        solution[node] = total / diagonal[node]
