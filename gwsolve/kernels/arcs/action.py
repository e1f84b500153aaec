"""The kinetic energy of one straight piece of a path."""

import math

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.arcs.rows import hamiltonian_in_lanes
from gwsolve.kernels.formulas import span
from gwsolve.kernels.jit import gather_kernel
from gwsolve.kernels.simd.lanes import WIDTH, store

#: Up to this ratio of masses, Simpson's rule overstates ∫dt/p by less than 1e-8, and needs no
#: logarithm. It never understates it, because the fourth derivative of 1/p is positive.
_SIMPSON_RATIO = 1.03
#: Stands in for a mass that has underflowed.
_LEAST_MASS = 1e-300


@gather_kernel
def action(
    start: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    moving: Floats,
    before: Floats,
    after: Floats,
) -> float:
    """∫₀¹ Σ m²/(w·p) dt, for fluxes m = w·moving·(φ_j − φ_i)₊ and p linear in time."""
    total, doubled = 0.0, np.empty(WIDTH)
    for first in range(max(start, 0), stop, WIDTH):
        sums = hamiltonian_in_lanes(first, stop, offsets, indices, weights, potential)
        store(doubled, 0, WIDTH, sums[0])
        for node in span(first, min(first + WIDTH, stop)):
            if doubled[node - first] > 0.0:
                low = max(min(before[node], after[node]), _LEAST_MASS)
                high = max(before[node], after[node], _LEAST_MASS)
                if high <= _SIMPSON_RATIO * low:
                    slowness = (1.0 / low + 8.0 / (low + high) + 1.0 / high) / 6.0
                else:
                    slowness = math.log(high / low) / (high - low)
                total += doubled[node - first] * moving[node] * (moving[node] * slowness)
    return total
