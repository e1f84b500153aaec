"""Each row's best move, the largest ``ℓ_j − price·C_ij``, at several prices in one scan.

Of equally good moves the cheapest wins, and then the first sample. Staying is sample −1 here, so
that it wins its ties. Targets are scanned from the largest loss down where there are many: only
one that is cheaper than all before it can be best at any price.
"""

from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.formulas import span
from gwsolve.kernels.jit import kernel, sum_kernel
from gwsolve.kernels.simd.portable import portable


class Bests(NamedTuple):
    """So far: a row of ``targets``, of their ``costs`` and of their ``losses`` for each source."""

    prices: Floats
    targets: Indices
    costs: Floats
    losses: Floats


class Ranking(NamedTuple):
    """The samples of larger loss in the stratum of sample i are ``order[first[i]:last[i]]``."""

    order: Indices
    first: Indices
    last: Indices


@portable
def is_better(gain: float, extra: float, price: float, is_earlier: bool) -> bool:
    """Against the best so far. Differences keep a tiny cost from vanishing beside the losses."""
    margin = gain - price * extra
    return margin > 0 or (margin == 0 and (extra < 0 or (extra == 0 and is_earlier)))


@portable
def cost_of(square: float, power: float) -> float:
    return square if power == 2 else np.sqrt(square) if power == 1 else square ** (power / 2)


@portable
def _offer(bests: Bests, source: int, target: int, loss: float, cost: float) -> None:
    prices, targets, costs, losses = bests
    for k in range(prices.size):
        gain, extra = loss - losses[source, k], cost - costs[source, k]
        if is_better(gain, extra, prices[k], target < targets[source, k]):
            targets[source, k], costs[source, k], losses[source, k] = target, cost, loss


@kernel
def scan_sparse(
    start: int,
    stop: int,
    rows: Indices,
    arcs: tuple[Indices, Indices, Floats],
    losses: Floats,
    bests: Bests,
) -> None:
    offsets, targets, costs = arcs
    for source in range(start, stop):
        row = rows[source]
        for arc in span(offsets[row], offsets[row + 1]):
            if losses[targets[arc]] > losses[row]:
                _offer(bests, source, targets[arc], losses[targets[arc]], costs[arc])


@kernel
def scan_dense(
    start: int,
    stop: int,
    rows: Indices,
    matrix: Floats,
    ranking: Ranking,
    losses: Floats,
    bests: Bests,
) -> None:
    order, first, last = ranking
    for source in range(start, stop):
        row, least = rows[source], np.inf
        costs = matrix[row]
        for rank in span(first[row], last[row]):
            cost = costs[np.uintp(order[rank])]
            if cost < least:
                least = cost
                _offer(bests, source, order[rank], losses[order[rank]], cost)


class Tile(NamedTuple):
    """``products[a, b]`` is between source ``top + a`` and the sample of rank ``left + b``.

    ``(halves[a's rank] + halves[b's rank] − products[a, b])·scale`` is at most their squared
    distance.
    """

    products: np.ndarray
    top: int
    left: int
    halves: Floats
    scale: float


@kernel
def scan_tile(
    start: int,
    stop: int,
    tile: Tile,
    ranks: Indices,
    cloud: tuple[Floats, float],
    ranking: Ranking,
    losses: Floats,
    least: Floats,
    bests: Bests,
) -> None:
    """``least`` is each source's smallest square so far. What may be less is measured exactly."""
    (products, top, left, halves, scale), (order, first, last) = tile, ranking
    points, power = cloud
    for source in range(top + start, top + stop):
        row, own, line = order[ranks[source]], halves[ranks[source]], products[source - top]
        limit = least[source] / scale - own if least[source] else -np.inf
        for place in span(first[row] - left, min(last[row] - left, line.size)):
            if halves[np.uintp(left + place)] - line[place] < limit:
                target = order[left + place]
                square = _square(points[row], points[target])
                if square < least[source]:
                    least[source], limit = square, square / scale - own if square else -np.inf
                    _offer(bests, source, target, losses[target], cost_of(square, power))


@sum_kernel
def _square(x: Floats, y: Floats) -> float:
    total = 0.0
    for column in range(x.size):
        total += (x[column] - y[column]) ** 2
    return total
