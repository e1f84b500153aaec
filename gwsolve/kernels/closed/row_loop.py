"""The compiled loop over short problems. `reweight` gives it one."""

import math
from collections.abc import Callable
from typing import Any

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels.closed.contract import WORK_ROWS, Request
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
from gwsolve.kernels.simd.portable import inlined, portable

#: The rows of the loop's table: an `Outcome`, and two measures of the weights.
FIELDS = ("divergence", "penalty", "threshold", "bound", "risk", "ess")
#: After a closed form's own come the base, the losses and the weights of the samples present.
SCRATCH_ROWS = WORK_ROWS + 3


@inlined
def _survey(
    losses: Floats, given: Floats, factor: float, base: Floats
) -> tuple[float, float, float]:
    """Scale the base weights. Returns the least and largest loss, and the least base weight."""
    size, first = losses.size, losses[0]
    least, largest, lightest = each(first), each(first), each(1.0)
    for i in range(0, size, WIDTH):
        loss, mass = load(losses, i, size, first), load(given, i, size, 1 / factor) * factor
        store(base, i, size, mass)
        least, largest = smaller(least, loss), larger(largest, loss)
        lightest = smaller(lightest, mass)
    return least_of(least), largest_of(largest), least_of(lightest)


@inlined
def _risk_and_shift(losses: Floats, base: Floats, weights: Floats) -> tuple[float, float]:
    """⟨ℓ, p⟩ and χ², in which a sample without base weight counts as having the mean."""
    size = losses.size
    risk = shift = arrived = present = each(0.0)
    for i in range(0, size, WIDTH):
        weight, mass = load(weights, i, size, 0.0), load(base, i, size, 0.0)
        change = weight - mass
        risk += load(losses, i, size, 0.0) * weight
        shift += where(mass > 0.0, change * (change / mass), 0.0)
        arrived += where(mass > 0.0, 0.0, weight * weight)
        present += where(mass > 0.0, 1.0, 0.0)
    return sum_of(risk), sum_of(shift + arrived * sum_of(present))


@portable
def _pack(losses: Floats, base: Floats, packed: Floats) -> int:
    """Move the samples with some base weight to the front, and count them."""
    count = 0
    for i in range(base.size):
        mass = base[i]
        packed[count], base[count] = losses[i], mass
        count += mass > 0
    return count


@portable
def _unpack(weights: Floats, base: Floats, factor: float, out: Floats) -> None:
    count = 0
    for i in range(base.size):
        is_present = base[i] * factor > 0
        out[i] = weights[count] if is_present else 0.0
        count += is_present


def loop_over(solve: Callable[..., Any]) -> Callable[..., None]:
    """A kernel that solves each row. ``bases`` times ``scales`` sum to 1.

    They, and ``strengths``, have an entry for each row or one for all.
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
        for row in range(start, stop):
            given, scale = bases[row if len(bases) > 1 else 0], scales[row if len(bases) > 1 else 0]
            values, base, out = losses[row], scratch[WORK_ROWS], weights[row]
            least, largest, lightest = _survey(values, given, scale, base)
            is_packed = lightest == 0 and not reaches_absent
            if is_packed:
                count = _pack(values, base, scratch[WORK_ROWS + 1])
                values, base = scratch[WORK_ROWS + 1][:count], base[:count]
                out = scratch[WORK_ROWS + 2][:count]
                least, largest, lightest = _survey(values, base, 1.0, base)
            strength = strengths[row if len(strengths) > 1 else 0]
            request = Request(least, largest, kind, strength, power, factor)
            outcome = solve(values, base, request, scratch, out, short_cut)
            risk, shift = _risk_and_shift(values, base, out)
            if is_packed:
                _unpack(scratch[WORK_ROWS + 2], given, scale, weights[row])
            table[0, row], table[1, row], table[2, row], table[3, row] = outcome
            # Rounding must not carry a mean past the losses. An overflow is left to be seen.
            table[4, row] = (
                smaller(larger(risk, least), largest) if math.isfinite(risk) else math.nan
            )
            table[5, row] = 1 / (1 + shift)

    return solve_rows
