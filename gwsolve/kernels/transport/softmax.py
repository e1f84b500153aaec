"""The rows of an entropic plan, ``∝ q_j·exp(rate·ℓ_j − C_ij/ε)``, without overflow.

Where ``targets`` is ``None`` each row has every column in turn, and its loops run in SIMD lanes.
"""

import math

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.jit import bare_kernel, sum_kernel
from gwsolve.kernels.simd.elementary import exp_of_negative
from gwsolve.kernels.simd.lanes import WIDTH, each, larger, largest_of, load, store, sum_of, where
from gwsolve.kernels.simd.portable import inlined

#: An arc this far below its row's best, in logarithm, is dropped.
DROPPED = 500.0


@inlined
def _column(targets: Indices | None, first: int, k: int) -> int:
    """The target of a row's k-th arc."""
    return k if targets is None else targets[first + k]


@bare_kernel
def tilt_rows(
    offsets: Indices,
    targets: Indices | None,
    costs: Floats,
    epsilon: float,
    log_base: Floats,
    losses: Floats,
    rate: float,
    masses: Floats,
    shares: Floats,
) -> float:
    """Write each row's distribution. Returns ``Σ mass·KL`` from the rows at rate 0."""
    divergence = 0.0
    for source in range(masses.size):
        first, last = offsets[source], offsets[source + 1]
        row, own = shares[first:last], costs[first:last]
        if masses[source] == 0:
            row[:] = 0.0
            continue
        _log_priors(row, targets, first, own, epsilon, log_base)
        log_total = _normalise(row, _largest(row))
        if rate:
            _log_priors(row, targets, first, own, epsilon, log_base)
            prior, loss = _tilt(row, targets, first, losses, rate)
            tilted = prior + _normalise(row, 0.0)
            mean = rate * _mean(row, targets, first, losses, loss)
            divergence += masses[source] * (mean - tilted + log_total)
    return divergence


@bare_kernel
def row_means(
    offsets: Indices, targets: Indices | None, shares: Floats, values: Floats, out: Floats
) -> None:
    for source in range(out.size):
        first = offsets[source]
        out[source] = _mean(shares[first : offsets[source + 1]], targets, first, values, 0.0)


@bare_kernel
def rescale_rows(
    offsets: Indices,
    targets: Indices | None,
    shares: Floats,
    masses: Floats,
    changes: Floats,
    addend: float,
    sums: Floats,
    arrivals: Floats,
) -> None:
    """For columns times ``addend + changes``: each row's mean change, and where its mass goes.

    The ``arrivals`` are added to, and still lack that factor.
    """
    for source in range(masses.size):
        first = offsets[source]
        row, sums[source] = shares[first : offsets[source + 1]], 1.0
        if masses[source]:
            sums[source] = _mean(row, targets, first, changes, 0.0)
            mass = masses[source] / (addend + sums[source])
            for k in range(row.size):
                arrivals[_column(targets, first, k)] += mass * row[k]


@inlined
def _log_priors(
    row: Floats, targets: Indices | None, first: int, costs: Floats, epsilon: float, logs: Floats
) -> None:
    for k in range(row.size):
        row[k] = logs[_column(targets, first, k)] - costs[k] / epsilon


@inlined
def _largest(row: Floats) -> float:
    top = each(-math.inf)
    for k in range(0, row.size, WIDTH):
        top = larger(top, load(row, k, row.size, -math.inf))
    return largest_of(top)


@inlined
def _tilt(
    row: Floats, targets: Indices | None, first: int, losses: Floats, rate: float
) -> tuple[float, float]:
    """From log priors to exponents that are 0 on the best arc. Returns its prior and its loss."""
    prior, loss = -math.inf, 0.0
    for k in range(row.size):
        if row[k] - prior > rate * (loss - losses[_column(targets, first, k)]):
            prior, loss = row[k], losses[_column(targets, first, k)]
    for k in range(row.size):
        row[k] = row[k] - prior + rate * (losses[_column(targets, first, k)] - loss)
    return prior, loss


@inlined
def _normalise(row: Floats, top: float) -> float:
    """From exponents, of which ``top`` is the largest, to shares. Returns the log of their sum."""
    totals = each(0.0)
    for k in range(0, row.size, WIDTH):
        exponent = load(row, k, row.size, -math.inf) - top
        share = exp_of_negative(where(exponent > -DROPPED, exponent, -math.inf))
        store(row, k, row.size, share)
        totals += share
    scale = 1 / sum_of(totals)
    for k in range(row.size):
        row[k] *= scale
    return top + math.log(sum_of(totals))


@sum_kernel
def _mean(row: Floats, targets: Indices | None, first: int, values: Floats, centre: float) -> float:
    total = 0.0
    for k in range(row.size):
        total += row[k] * _offset(values[_column(targets, first, k)], centre)
    return total


@inlined
def _offset(value: float, centre: float) -> float:
    """Apart from the sum, so that it is not reordered: a tie with the centre must be exactly 0."""
    return value - centre
