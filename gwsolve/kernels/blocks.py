"""Random blocks for the median of means."""

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.jit import kernel


@kernel
def deal(size: int, count: int, state: np.uint64) -> Indices:
    """The labels 0…count−1 in turn, shuffled by Fisher–Yates with draws from SplitMix64."""
    block = np.empty(size, np.uint32)
    label = 0
    for i in range(size):
        state += np.uint64(0x9E3779B97F4A7C15)
        bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        other = ((bits >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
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
