"""Random blocks for the median of means."""

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.jit import kernel


@kernel
def deal(count: int, state: np.uint64, block: Indices) -> None:
    """The labels 0…count−1 in turn, shuffled by Fisher–Yates with draws from SplitMix64."""
    label = 0
    for i in range(block.size):
        state += np.uint64(0x9E3779B97F4A7C15)
        bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        other = ((bits >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        block[i] = block[other]
        block[other] = label
        label = label + 1 if label + 1 < count else 0


@kernel
def add_up(values: Floats, mass: Floats, block: Indices, sums: Floats) -> None:
    """Add each block's Σ q·x and Σ q to its row."""
    for i in range(values.size):
        sums[block[i], 0] += mass[i] * values[i]
        sums[block[i], 1] += mass[i]
