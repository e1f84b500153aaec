"""Generated data with outliers of known kinds."""

from typing import NamedTuple

import numpy as np

KINDS = ("y, scattered", "y, clustered", "leverage, scattered", "leverage, clustered")


class Contaminated(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    clean: np.ndarray
    truth: np.ndarray


def regression(seed: int, size: int, share: float, kind: str, columns: int = 10) -> Contaminated:
    rng = np.random.default_rng(seed)
    X, truth = rng.normal(size=(size, columns)), rng.normal(size=columns)
    y, bad = X @ truth + 3 + rng.normal(size=size), np.arange(size) < share * size
    count = bad.sum()
    if kind == "y, scattered":
        y[bad] += rng.choice([-1, 1], count) * rng.uniform(8, 100, count)
    elif kind == "y, clustered":
        y[bad] += 10
    elif kind == "leverage, scattered":
        X[bad] *= 10
    else:
        X[bad] = 10 * np.eye(columns)[0] + rng.normal(0, 0.3, (count, columns))
        y[bad] = 10 * truth[0] - 20 + rng.normal(0, 0.3, count)
    return Contaminated(X, y, ~bad, truth)


def classification(
    seed: int, size: int, share: float, is_clustered: bool, columns: int = 10
) -> Contaminated:
    """Logistic labels. The outliers lie far out, and have the wrong label."""
    rng = np.random.default_rng(seed)
    X, truth = rng.normal(size=(size, columns)), 4 * np.ones(columns) / np.sqrt(columns)
    y, bad = rng.logistic(size=size) < X @ truth, np.arange(size) < share * size
    X[bad] = X[bad] + 2 * truth if is_clustered else 10 * X[bad]
    y[bad] = X[bad] @ truth < 0
    return Contaminated(X, y.astype(int), ~bad, truth)


def clusters(
    seed: int, size: int, share: float, is_clustered: bool, columns: int = 2
) -> Contaminated:
    """Four round clusters, the last with 5% of the clean rows."""
    rng = np.random.default_rng(seed)
    truth = 10.0 * np.pad([[0, 0], [1, 0], [0, 1], [1.5, 1.5]], ((0, 0), (0, columns - 2)))
    y, bad = rng.choice(4, size, p=[0.35, 0.3, 0.3, 0.05]), np.arange(size) < share * size
    X = truth[y] + rng.normal(size=(size, columns))
    X[bad] = X[bad] / 10 + 100 if is_clustered else rng.uniform(-150, 150, (bad.sum(), columns))
    return Contaminated(X, y, ~bad, truth)
