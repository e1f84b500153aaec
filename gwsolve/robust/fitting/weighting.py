"""Weights from losses, by Huber's rule or by the median of means."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.numerics import location
from gwsolve.problem import Problem
from gwsolve.robust.fitting.alternation import Alternated, Alternation, Refittable
from gwsolve.rules.huber import Huber

#: With this many splits, a sound row is all but sure to fall in a sound block at least once.
_SPLITS = 10
#: Means that differ by less than this share are tied.
_ROUNDING = 1e-12
#: A row with less than this share of the mean weight was all but ignored. Under Gaussian noise
#: the regressor's weights fall that low at about four standard deviations.
_IGNORED = 0.05


def inliers(weights: Floats) -> np.ndarray:
    return weights >= _IGNORED * weights.mean()


class Limits(NamedTuple):
    """A loss above ``suspect`` is doubtful, and one above ``outlying`` is an outlier's.

    Weights start to fall at ``fading``, which is ``suspect`` unless it is given.
    """

    suspect: Floats | float
    outlying: Floats | float
    fading: float | None = None


@dataclass(frozen=True)
class Weighting:
    """``c`` and ``k`` as the estimators take them. ``None`` lets the model's limits decide."""

    kind: str
    c: float | None
    k: int | None
    seed: int

    @property
    def is_automatic(self) -> bool:
        return (self.c if self.kind == "huber" else self.k) is None

    def continued(self, model: Refittable, loop: Alternation, robust: Alternated) -> Alternated:
        """From the default fit, go on under the caller's own loss, ``c`` or ``k``."""
        return loop.run(model, (lambda _: robust.weights) if self.is_automatic else self.explicit)

    def explicit(self, losses: Floats) -> Floats:
        if self.kind == "huber":
            return (
                Huber(self.c).solve(Problem(losses, np.full(losses.size, 1 / losses.size))).weights
            )
        assert self.k is not None
        return self._share_of_splits(losses, self.k, 0.0)

    def automatic(self, losses: Floats, limits: Limits) -> Floats:
        """Weights by the model's limits. A fit with a given ``c`` or ``k`` starts from Huber's."""
        if self.kind == "huber" or not self.is_automatic:
            # Huber's weights alone leave each outlier a small pull, and many small pulls add up.
            fading = limits.suspect if limits.fading is None else limits.fading
            taper = np.clip((limits.outlying - losses) / (limits.outlying - fading), 0, 1) ** 2
            return location.huber_weights(losses / limits.suspect, taper + 1e-300, 0.0, 1.0)
        scaled = losses / np.sqrt(limits.suspect * limits.outlying)
        k = min(int(np.count_nonzero(scaled > 1)), (losses.size - 1) // 2)
        # A block is sound unless it is further above the median than noise and one doubtful row.
        size = losses.size / (2 * k + 1)
        noise = float(scaled[scaled <= 1].std()) if (scaled <= 1).any() else 0.0
        return self._share_of_splits(scaled, k, 0.5 / size + 2 * noise / np.sqrt(size))

    def excluding(self, is_outlier: np.ndarray) -> Floats:
        """Weights for known outliers. With as many blocks to spare, the median one holds none."""
        if self.kind == "huber" or not self.is_automatic:
            return 1.0 * ~is_outlier
        k = min(int(is_outlier.sum()), (is_outlier.size - 1) // 2)
        return self._share_of_splits(1.0 * is_outlier, k, 0.0) * ~is_outlier

    def _share_of_splits(self, losses: Floats, k: int, slack: float) -> Floats:
        """How often each row's block has a mean within ``slack`` above the median of means."""
        ones, kept = np.ones(losses.size), np.zeros(losses.size)
        for split in range(_SPLITS if k else 1):
            block = location.random_blocks(losses.size, k, [self.seed, split])
            means = location.block_means(losses, ones, block, 2 * k + 1)
            kept += (means <= means[location.median_block(means)] * (1 + _ROUNDING) + slack)[block]
        return kept
