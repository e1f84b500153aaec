"""The compiled loop over short problems. `reweight` gives it one."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels.closed.contract import PENALTY, Request, charge
from gwsolve.kernels.closed.cutting import short_cut
from gwsolve.kernels.jit import bare_kernel
from gwsolve.kernels.simd.lanes import (
    WIDTH,
    each,
    larger,
    largest_of,
    least_of,
    load,
    smaller,
    store,
    sum_of,
    where,
)
from gwsolve.kernels.simd.portable import inlined

#: The rows of the loop's table: an `Outcome`, and three measures of the weights.
FIELDS = ("divergence", "penalty", "threshold", "bound", "risk", "ess", "objective")
#: The losses, base weights and weights that a closed form is given, and its `Work`.
_ARRAYS = 6


def scratch_for(size: int) -> Floats:
    return np.empty(_ARRAYS * (size + WIDTH) + WIDTH)


@inlined
def _read(
    losses: Floats, given: Floats, scale: float, floor: float, values: Floats, base: Floats
) -> tuple[float, float]:
    """Copy a problem, and return the extremes of the losses whose weight is above the floor.

    The others, and the padding, get no weight and the least loss, so they take no part. The
    largest is NaN if any loss is not finite.
    """
    size, lows, highs, zeros = losses.size, each(math.inf), each(-math.inf), each(0.0)
    for i in range(0, size, WIDTH):
        loss, mass = load(losses, i, size, 0.0), load(given, i, size, -math.inf) * scale
        store(base, i, base.size, larger(mass, 0.0))
        store(values, i, base.size, where(mass > floor, loss, -math.inf))
        lows = smaller(lows, where(mass > floor, loss, math.inf))
        highs = larger(highs, where(mass > floor, loss, -math.inf))
        zeros += loss - loss
    least = least_of(lows)
    for i in range(0, size, WIDTH):
        store(values, i, base.size, larger(load(values, i, base.size, 0.0), least))
    return least, largest_of(highs) + sum_of(zeros)


@inlined
def _write(losses: Floats, base: Floats, weights: Floats, out: Floats) -> tuple[float, float]:
    """Copy the weights. Returns ⟨ℓ, p⟩ and χ², in which a base weight of 0 counts as the mean."""
    size = losses.size
    risk = shift = arrived = present = each(0.0)
    for i in range(0, size, WIDTH):
        weight, mass = load(weights, i, size, 0.0), load(base, i, size, 0.0)
        store(out, i, out.size, weight)
        change = weight - mass
        risk += load(losses, i, size, 0.0) * weight
        shift += where(mass > 0.0, change * (change / mass), 0.0)
        arrived += where(mass > 0.0, 0.0, weight * weight)
        present += where(mass > 0.0, 1.0, 0.0)
    return sum_of(risk), sum_of(shift + arrived * sum_of(present))


def loop_over(solve: Callable[..., Any]) -> Callable[..., None]:
    """A kernel that solves each row. ``bases`` times ``scales`` sum to 1.

    They, and ``strengths``, have an entry for each row or one for all. A row whose losses, or
    their range, are not finite gets only a risk of NaN.
    """

    @bare_kernel
    def solve_rows(
        start: int,
        stop: int,
        scratch: Floats,
        losses: Floats,
        bases: Floats,
        scales: Floats,
        strengths: Floats,
        kind: int,
        power: float,
        factor: float,
        reaches_absent: bool,
        weights: Floats,
        table: Floats,
    ) -> None:
        size, floor = losses.shape[1], -1.0 if reaches_absent else 0.0
        # In whole, aligned lanes, a pass need not wait for what the last one stored.
        n = -(-size // WIDTH) * WIDTH
        free = scratch[-np.int64(scratch.ctypes.data // 8) % WIDTH :]
        values, base, out = free[:n], free[n : 2 * n], free[2 * n : 3 * n]
        work = free[3 * n : 4 * n], free[4 * n : 5 * n], free[5 * n : 6 * n]
        for row in range(start, stop):
            own = row if len(bases) > 1 else 0
            least, largest = _read(losses[row], bases[own], scales[own], floor, values, base)
            if not math.isfinite(largest - least):
                table[4, row] = math.nan
                continue
            strength = strengths[row if len(strengths) > 1 else 0]
            request = Request(least, largest, kind, strength, power, factor)
            outcome = solve(values, base, request, work, out, short_cut)
            risk, shift = _write(values, base, out, weights[row])
            table[0, row], table[1, row], table[2, row], table[3, row] = outcome
            # Rounding must not carry a mean past the losses. An overflow is left to be seen.
            table[4, row] = (
                smaller(larger(risk, least), largest) if math.isfinite(risk) else math.nan
            )
            table[5, row] = 1 / (1 + shift)
            price = strength if kind == PENALTY else 0.0
            table[6, row] = table[4, row] - charge(price, outcome.divergence)

    return solve_rows
