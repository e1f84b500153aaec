"""The kinetic energy of one straight piece of a path."""

import math

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.formulas import LANES, hamiltonian_at_slice
from gwsolve.kernels.jit import gather_kernel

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
    total = 0.0
    for first in range(max(start, 0), stop, LANES):
        lanes = hamiltonian_at_slice(first, offsets, indices, weights, potential, potential)
        for lane in range(LANES):
            node = max(first + lane, 0)
            if node < stop and lanes[lane][0] > 0.0:
                low = max(min(before[node], after[node]), _LEAST_MASS)
                high = max(before[node], after[node], _LEAST_MASS)
                if high <= _SIMPSON_RATIO * low:
                    slowness = (1.0 / low + 8.0 / (low + high) + 1.0 / high) / 6.0
                else:
                    slowness = math.log(high / low) / (high - low)
                total += lanes[lane][0] * moving[node] * (moving[node] * slowness)
    return total
