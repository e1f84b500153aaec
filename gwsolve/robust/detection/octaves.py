"""Where a long tail ends and outliers begin.

The sizes of normal, exponential, gamma, lognormal, Student and Pareto values all have a
log-concave density on a logarithmic axis: each octave holds a smaller share of the one before it
than that one did. Outliers break the pattern. They lie beyond an empty octave, or where the counts
stop falling and are far above what the octaves before them allow.
"""

import numpy as np

from gwsolve.arguments.arrays import Floats

#: Real tails are mixtures, so they may hold this many times what log-concavity allows.
_SLACK = 2.5
#: And this many rows more, which chance alone may put there.
_CHANCE = 2
#: Counts are falling if they drop by this many standard errors.
_FALLING = 1.5
#: An octave with this share of the one before it is still in the bulk. Even a Cauchy tail falls to
#: a half, and a Gaussian's edge under 30% of scattered outliers falls to about a third.
_BULK = 0.4
_STEP = np.sqrt(2)


def tail_end(sizes: Floats, least: float) -> float:
    """The size up to which the tail continues the bulk. It is ``least`` or more."""
    if not (sizes > least).any():
        return least
    tail, end = np.sort(sizes[sizes > least / 4]), least
    while _continues(tail, end):
        end *= _STEP
    return end


def _continues(tail: Floats, end: float) -> bool:
    def count(low: float, high: float) -> int:
        return int(np.diff(np.searchsorted(tail, [low * end, high * end], "right"))[0])

    inner, last = count(1 / 4, 1 / 2), count(1 / 2, 1)
    if not last or not count(1, 2):
        return False
    before, after = count(1 / _STEP, 1), count(1, _STEP)
    if after and before - after > _FALLING * np.sqrt(before + after):
        return True
    # The last octave may be a standard error short by chance.
    generous = last + np.sqrt(last) + 1
    decay = generous / (inner + 1)
    return bool(
        last > _BULK * inner + _CHANCE
        or count(1, 4) <= _SLACK * generous * (decay + decay**2) + _CHANCE
    )
