"""CVaR and total variation: the weights are the base times a factor for each side of a cut."""

import math
from collections.abc import Callable

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels import ranks
from gwsolve.kernels.closed.contract import ESS, PENALTY, Outcome, Request, Work
from gwsolve.kernels.ranks import Cut
from gwsolve.kernels.simd.lanes import (
    WIDTH,
    each,
    larger,
    largest_of,
    least_of,
    load,
    smaller,
    sum_of,
    where,
)
from gwsolve.kernels.simd.portable import inlined

#: Given values, masses, an amount and the values' extremes, it does as `short_cut`.
Select = Callable[[Floats, Floats, float, float, float], Cut]

#: Up to this many values, comparing every pair takes less time than a search.
_FEW = 48
#: A pivot leaves at least this share of the range on each side, lest skewed values stall it.
_LEAST_SHARE = 0.25
#: A tail that ends on a whole sample but for rounding has its threshold there.
_ROUNDED_DOWN = 1 - 1e-14
#: The least amount that only a sample with some mass can supply.
_ANY_MASS = 5e-324


@inlined
def _among_few(values: Floats, mass: Floats, amount: float, least: float) -> float:
    size, found = values.size, each(least)
    for i in range(0, size, WIDTH):
        value, through = load(values, i, size, least), each(0.0)
        for j in range(size):
            through = where(values[j] >= value, through + mass[j], through)
        found = larger(found, where(through >= amount, value, least))
    return largest_of(found)


@inlined
def _by_interpolation(
    values: Floats, mass: Floats, amount: float, low: float, high: float
) -> float:
    """Each pass moves one end to the nearest value beyond a pivot."""
    size, above, through = values.size, 0.0, 1.0
    while low < high:
        share = (amount - above) / (through - above) if through > above else 1.0
        pivot = high - smaller(larger(share, _LEAST_SHARE), 1 - _LEAST_SHARE) * (high - low)
        pivot = pivot if pivot < high else low
        over, next_up, next_down = each(0.0), each(high), each(low)
        for i in range(0, size, WIDTH):
            value = load(values, i, size, low)
            over += where(value > pivot, load(mass, i, size, 0.0), 0.0)
            next_up = smaller(next_up, where(value > pivot, value, high))
            next_down = larger(next_down, where(value > pivot, low, value))
        if sum_of(over) >= amount:
            low, through = least_of(next_up), sum_of(over)
        else:
            high, above = largest_of(next_down), sum_of(over)
    return high


@inlined
def short_cut(values: Floats, mass: Floats, amount: float, least: float, largest: float) -> Cut:
    """The largest value with at least ``amount`` of mass at or above it, else the smallest."""
    if values.size <= _FEW:
        value = _among_few(values, mass, amount, least)
    else:
        value = _by_interpolation(values, mass, amount, least, largest)
    return ranks.cut_at(values, mass, value)


@inlined
def cvar(
    losses: Floats, base: Floats, request: Request, work: Work, out: Floats, select: Select
) -> Outcome:
    """Keep the worst share of the base mass."""
    alpha = request.strength
    if alpha == 1:
        ranks.split(0, out.size, losses, base, request.least, 1.0, 1.0, 1.0, out)
        return Outcome(math.nan, math.nan, request.least, 1.0)
    # Wherever alpha takes whole groups of tied losses it equals ess, so both cut one group.
    threshold, above, tied = select(
        losses, base, alpha * _ROUNDED_DOWN, request.least, request.largest
    )
    taken = tied
    if request.kind == ESS:
        if above:
            # The smaller root t of ess·(above + t²/tied) = (above + t)².
            ess = request.strength
            excess = above * (ess - above)
            root = math.sqrt(larger(above * above - (ess / tied - 1) * excess, 0.0))
            taken = smaller(excess / (above + root), tied)
        alpha = smaller(above + taken, 1.0)
    elif above:
        taken = smaller(larger(alpha - above, 0.0), tied)
    total = above + taken
    ranks.split(0, out.size, losses, base, threshold, 1 / total, taken / tied / total, 0.0, out)
    return Outcome(math.nan, math.nan, threshold, alpha)


@inlined
def total_variation(
    losses: Floats, base: Floats, request: Request, work: Work, out: Floats, select: Select
) -> Outcome:
    """Move mass from the smallest losses to the largest, which may have no base mass."""
    # Gaps from a huge loss would round to ties, so the donors are ranked by −ℓ.
    order, last = work[0], -request.largest
    top, tops, present = ranks.negate(0, out.size, losses, base, request.largest, order)
    # In the effective sample size, a sample without base mass counts as having the mean.
    room = top if top else tops / present
    amount, target = request.strength, 0.0
    if request.kind == ESS:
        # Wherever whole groups of tied losses are emptied, χ² is radius + radius²/room.
        target = 1 / request.strength - 1
        amount = _positive_root(1 / room, 1.0, target)
    if request.kind == PENALTY or amount >= 1:
        cut = ranks.cut_at(order, base, last + (amount if request.kind == PENALTY else 0.0))
        amount = cut.above
    else:
        cut = select(order, base, larger(amount, _ANY_MASS), last, -request.least)
    if request.kind == ESS and cut.tied:
        rest = target - cut.above - cut.above * cut.above / room
        amount = cut.above + _positive_root(1 / cut.tied + 1 / room, 2 * cut.above / room, rest)
    taken = smaller(larger(amount - cut.above, 0.0), cut.tied) if cut.value > last else 0.0
    kept, moved = 1 - taken / cut.tied if taken else 1.0, cut.above + taken
    growth, gift = (1 + moved / top, 0.0) if top else (1.0, moved / tops)
    ranks.transfer(0, out.size, order, base, cut.value, kept, last, growth, gift, out)
    penalty = request.strength if request.kind == PENALTY else cut.value - last
    return Outcome(moved, penalty, math.nan, moved)


@inlined
def _positive_root(a: float, b: float, c: float) -> float:
    """Of a·x² + b·x = c."""
    return 2 * c / (b + math.sqrt(b * b + 4 * a * c)) if c > 0 else 0.0
