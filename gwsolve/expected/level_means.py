"""The mean of a row's group, from the other folds."""

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.expected.folds import Folds

#: The spread between groups is taken to be at least this share of the noise, so that groups
#: which look alike are still ranked.
_LEAST_SIGNAL = 1e-4


def shrunk_means(values: Floats, weights: Floats, codes: Indices, counted: np.ndarray) -> Floats:
    """Each group's mean over the ``counted`` rows, less the overall one, shrunk by its noise.

    The spread between groups is DerSimonian and Laird's (1986) estimate.
    """
    count = int(codes.max()) + 1
    values, weights, codes = values[counted], weights[counted], codes[counted]
    if not values.size or not (noise := np.average((values - values[0]) ** 2, weights=weights)):
        return np.zeros(count)
    values = values - np.average(values, weights=weights)
    masses = np.maximum(np.bincount(codes, weights, count), 1e-300)
    means = np.bincount(codes, weights * values, count) / masses
    sizes = masses**2 / np.maximum(np.bincount(codes, weights**2, count), 1e-300)
    groups, total = np.count_nonzero(sizes), sizes.sum()
    within = np.average((values - means[codes]) ** 2, weights=weights)
    noise = within * values.size / (values.size - groups) if values.size > groups else noise
    between = (sizes @ means**2 - (groups - 1) * noise) / max(total - sizes @ sizes / total, 1.0)
    signal = max(between, _LEAST_SIGNAL * noise, 1e-300)
    return np.asarray(means * (sizes * signal) / (sizes * signal + noise + 1e-300))


def held_out_means(
    values: Floats, weights: Floats, codes: Indices, folds: Folds, counted: np.ndarray
) -> Floats:
    """For each row, `shrunk_means` of its group over the ``counted`` rows of the other folds."""
    means = [
        shrunk_means(values, weights, codes, counted & (folds.labels != fold))
        for fold in range(folds.count)
    ]
    return np.array(means)[folds.labels, codes]
