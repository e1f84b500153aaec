"""The rows of an entropic plan, ``∝ q_j·exp(rate·ℓ_j − C_ij/ε)``, without overflow."""

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.formulas import span
from gwsolve.kernels.jit import kernel

#: An arc this far below its row's best, in logarithm, is dropped.
DROPPED = 500.0


@kernel
def log_priors(
    start: int,
    stop: int,
    targets: Indices,
    costs: Floats,
    log_base: Floats,
    epsilon: float,
    out: Floats,
) -> None:
    for arc in span(start, stop):
        out[arc] = log_base[targets[arc]] - costs[arc] / epsilon


@kernel
def tilt_rows(
    start: int,
    stop: int,
    arcs: tuple[Indices, Indices, Floats],
    masses: Floats,
    losses: Floats,
    rate: float,
    out: Floats,
) -> tuple[float]:
    """Write each row's distribution. Returns ``Σ mass·KL`` from the rows at rate 0.

    ``arcs`` holds the offsets, the targets and the `log_priors`.
    """
    divergence = 0.0
    for row in range(start, stop):
        if masses[row] == 0:
            out[arcs[0][row] : arcs[0][row + 1]] = 0.0
            continue
        log_total, _ = _softmax(row, arcs, losses, 0.0, out)
        if rate:
            tilted, mean = _softmax(row, arcs, losses, rate, out)
            divergence += masses[row] * (mean - tilted + log_total)
    return (divergence,)


@kernel
def _softmax(
    row: int, arcs: tuple[Indices, Indices, Floats], losses: Floats, rate: float, out: Floats
) -> tuple[float, float]:
    """The log of the row's sum, and its mean of ``rate·ℓ``, with ℓ taken from its best arc's."""
    offsets, targets, priors = arcs
    prior, loss = -np.inf, 0.0
    for arc in span(offsets[row], offsets[row + 1]):
        if priors[arc] - prior > rate * (loss - losses[targets[arc]]):
            prior, loss = priors[arc], losses[targets[arc]]
    total = mean = 0.0
    for arc in span(offsets[row], offsets[row + 1]):
        tilt = rate * (losses[targets[arc]] - loss)
        out[arc] = 0.0
        exponent = priors[arc] - prior + tilt
        if exponent > -DROPPED:
            out[arc] = np.exp(exponent)
            total, mean = total + out[arc], mean + out[arc] * tilt
    for arc in span(offsets[row], offsets[row + 1]):
        out[arc] *= 1 / total
    return prior + np.log(total), mean / total
