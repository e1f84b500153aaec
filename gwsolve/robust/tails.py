"""Where a long tail ends and outliers begin.

The sizes of normal, exponential, gamma, lognormal, Student and Pareto values all have a
log-concave density on a logarithmic axis: each octave holds a smaller share of the one before it
than that one did. Outliers break the pattern. They lie beyond an empty octave, or in one that is
far fuller than the two before it allow.
"""

import numpy as np

from gwsolve.arguments.arrays import Floats

#: Real tails are mixtures, so an octave may hold this many times what log-concavity allows.
_SLACK = 2.5
#: And this many rows more, which chance alone may put there.
_CHANCE = 2


def tail_end(sizes: Floats, least: float) -> float:
    """The size up to which the tail continues the bulk. It is ``least`` or more."""
    if not (sizes > least).any():
        return least
    tail, end = np.sort(sizes[sizes > least / 4]), least
    while True:
        edges = np.searchsorted(tail, end * np.array([0.25, 0.5, 1, 2]), "right")
        inner, last, following = np.diff(edges)
        allowed = _SLACK * (last + 1) ** 2 / (inner + 1) + _CHANCE
        if not following or not last or following > allowed:
            return end
        end *= np.sqrt(2)
