"""Tied targets. A constant fits them exactly, which must not pass for an absence of noise."""

import numpy as np

from gwsolve.arguments.arrays import Floats

#: Zeros in this share of the rows are part of the process: no claim, no rain, no sale.
_ZEROS = 0.1
#: Any other value may be a code for "missing", unless it is too common to be an outlier.
_TOO_COMMON = 0.4
#: A target is discrete if a typical value is shared by this many rows.
_SHARED = 4
#: Ties are counted in about this many rows.
_ROWS = 4000


def natural_heap(y: Floats) -> np.ndarray:
    """The rows of a value that is too common to be judged by a model of the others."""
    values, counts = _tally(y)
    commonest = values[counts >= _TOO_COMMON * counts.sum()]
    if commonest.size:
        return np.asarray(y == commonest[0])
    return (y == 0) & (counts[values == 0].sum() >= max(_ZEROS * counts.sum(), _SHARED))


def resolution(y: Floats) -> float:
    """The least step between the values of a discrete target, such as a count; otherwise 0."""
    values, counts = _tally(y)
    is_level = counts >= _SHARED
    if is_level.sum() < 2 or counts[is_level].sum() <= counts.sum() / 2:
        return 0.0
    return float(np.diff(values)[is_level[1:] | is_level[:-1]].min())


def _tally(y: Floats) -> tuple[Floats, np.ndarray]:
    return np.unique(y[:: 1 + y.size // _ROWS], return_counts=True)
