"""Implicit steps of the flow with entropy: its Jacobian, and node-by-node sweeps."""

import math

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.formulas import arcs_of, conductance, donor_mass, outflow_slope, span
from gwsolve.kernels.jit import gather_kernel

#: In a node's log mass. Newton's next step would be the square of this one, and the outer
#: iteration removes what is left.
_SETTLED_STEP, _SETTLED_BRACKET = 1e-4, 1e-9


@gather_kernel
def stiffness(
    start: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    mass: Floats,
    base: Floats,
    entropy: float,
) -> float:
    largest = 0.0
    for node in span(start, stop):
        largest = max(
            largest, outflow_slope(node, offsets, indices, weights, potential, mass, base, entropy)
        )
    return largest


@gather_kernel
def flow_jacobian(
    start: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    mass: Floats,
    base: Floats,
    entropy: float,
    diagonal: Floats,
    coupling: Floats,
) -> None:
    """The derivative of the net inflow in log p: ``−diagonal`` on nodes, ``coupling`` on arcs."""
    for node in span(start, stop):
        slope = outflow_slope(node, offsets, indices, weights, potential, mass, base, entropy)
        diagonal[node] = mass[node] * slope
        for arc in arcs_of(offsets, indices, node):
            rise = potential[indices[arc]] - potential[node]
            donor = conductance(weights, arc) * donor_mass(rise, mass[node], mass[indices[arc]])
            coupling[arc] = donor * (entropy + max(-rise, 0.0))


@gather_kernel
def apply_jacobian(
    start: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    coupling: Floats,
    diagonal: Floats,
    vector: Floats,
    out: Floats,
) -> None:
    """out = diagonal·x − coupling·x."""
    for node in span(start, stop):
        total = diagonal[node] * vector[node]
        for arc in arcs_of(offsets, indices, node):
            total -= coupling[arc] * vector[indices[arc]]
        out[node] = total


@gather_kernel
def gauss_seidel(
    offsets: Indices,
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
        for arc in arcs_of(offsets, indices, node):
            total += coupling[arc] * solution[indices[arc]]
        solution[node] = total / diagonal[node]


@gather_kernel
def settle_nodes(
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    visit: Indices,
    start: Floats,
    dt: float,
    entropy: float,
    floor: Floats,
    potential: Floats,
    mass: Floats,
) -> None:
    """Solve p = start + dt·(net inflow) at each light node in turn, in place, the others held."""
    for node in visit:
        # The unknown is x = log(new mass / mass). The imbalance grows with it.
        x, low, high = 0.0, math.log(floor[node] / mass[node]), -math.log(mass[node])
        for _ in range(60):
            here = potential[node] - entropy * x
            rate = inflow = uphill = pull = 0.0
            for arc in arcs_of(offsets, indices, node):
                weight, rise = conductance(weights, arc), potential[indices[arc]] - here
                rate += weight * max(rise, 0.0)
                uphill += weight * (rise >= 0.0)
                inflow += weight * mass[indices[arc]] * max(-rise, 0.0)
                pull += weight * mass[indices[arc]] * (rise < 0.0)
            held = mass[node] * math.exp(x)
            loss, gain = held * (1.0 + dt * rate), start[node] + dt * inflow
            stiffness = dt * entropy * (held * uphill + pull)
            # A stiff donor would pour itself into light neighbours that are held still.
            if x == 0.0 and dt * entropy * (20.0 * held * uphill - pull) > loss:
                break
            # Newton's step for whichever is nearer to linear: the logarithms, or the difference.
            if stiffness < min(loss, gain):
                step = math.log(gain / loss) / (
                    1.0 + dt * entropy * (held * uphill / loss + pull / gain)
                )
            else:
                step = (gain - loss) / (loss + stiffness)
            low, high = (x, high) if step > 0.0 else (low, x)
            if abs(step) < _SETTLED_STEP or high - low < _SETTLED_BRACKET:
                x = min(max(x + step, low), high)
                break
            x = x + step if low < x + step < high else (low + high) / 2
        mass[node] *= math.exp(x)
        potential[node] -= entropy * x
