"""Random blocks for the median of means."""

import numpy as np

from gwsolve.arrays import Floats, Indices
from gwsolve.kernels.jit import kernel


@kernel
def deal(uniform: Floats, count: int) -> Indices:
    """The labels 0…count−1 in turn, shuffled by Fisher–Yates with draws from [0, 1)."""
    block = np.empty(uniform.size, np.uint32)
    label = 0
    for i in range(uniform.size):
        other = min(np.uint64(uniform[i] * (i + 1)), np.uint64(i))
        block[i] = block[other]
        block[other] = label
        label = label + 1 if label + 1 < count else 0
    return block


@kernel
def means(values: Floats, mass: Floats, block: Indices, count: int) -> Floats:
    sums = np.zeros((count, 2))
    for i in range(values.size):
        sums[block[i], 0] += mass[i] * values[i]
        sums[block[i], 1] += mass[i]
    return sums[:, 0] / sums[:, 1]
