"""Many ranges laid end to end, without a loop."""

import numpy as np

from gwsolve.arguments.arrays import Indices


def ranges(lengths: Indices) -> tuple[Indices, Indices]:
    """For the concatenated ``range(length)``s: which range each item is in, and its value."""
    owner = np.repeat(np.arange(lengths.size), lengths)
    return owner, np.arange(owner.size) - (np.cumsum(lengths) - lengths)[owner]
