"""Random folds, and the target that every estimate is fitted to."""

from dataclasses import dataclass

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices

#: Ten folds train on more of the rows, which a small table needs and a large one cannot afford.
_MANY_FOLDS, _FEW_FOLDS, _LARGE = 10, 5, 25_000
#: The share of the losses that is capped at each end, so that a few wild rows decide nothing.
_WILD = 0.01


@dataclass(frozen=True, eq=False)
class Folds:
    """Row ``i`` is in fold ``labels[i]``. No fold is empty."""

    labels: Indices
    count: int
    seed: int

    @classmethod
    def deal(cls, size: int, rng: np.random.Generator, count: int | None = None) -> "Folds":
        count = min(count or (_MANY_FOLDS if size <= _LARGE else _FEW_FOLDS), size)
        return cls(rng.permutation(size) % count, count, int(rng.integers(2**31 - 1)))

    def centred(self, values: Floats, weights: Floats) -> Floats:
        """Less each fold's mean: a fold is predicted low just because its own losses are high."""
        means = np.bincount(self.labels, weights * values) / np.bincount(self.labels, weights)
        return values - means[self.labels]


def capped(losses: Floats) -> Floats:
    """With the wildest pulled in to the next. Rows tied at an end, such as zeros, do not count."""
    low, high = losses.min(), losses.max()
    if low == high:
        return losses
    ceiling = np.quantile(losses[losses > low], 1 - _WILD, method="lower")
    floor = np.quantile(losses[losses < high], _WILD, method="higher")
    if low < 0 < high:
        # Differences between two models are mostly zero, with a tail on each side.
        ceiling = max(ceiling, np.quantile(losses[losses > 0], 1 - _WILD, method="lower"))
        floor = min(floor, np.quantile(losses[losses < 0], _WILD, method="higher"))
    return np.clip(losses, floor, ceiling) if floor < ceiling else losses
