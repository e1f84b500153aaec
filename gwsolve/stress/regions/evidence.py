"""How strongly a set of rows stands out, and whether noise could have done as much."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import xlogy
from scipy.stats import pearson3

from gwsolve.arguments.arrays import Floats
from gwsolve.expected import capped
from gwsolve.runtime.caching import cached_property

#: The chance that noise passes for a region.
SIGNIFICANCE = 0.01
#: A mean of fewer rows says too little to act on.
MIN_ROWS = 12
#: On a large table any difference is significant, so a region must also be worse by this share
#: of a typical loss.
_LEAST_LIFT = 0.2
#: Past this share a region must be that much more evident, so the worst of a trend stands out.
_BROAD = 0.12
#: A piece gives way to a whole that has at least this share of its loss: they are evenly bad.
_EVEN = 0.88


@dataclass(frozen=True, eq=False)
class Evidence:
    """Capped losses of about unit size, and weights whose mean over the counted rows is 1.

    ``is_signed`` losses, such as differences, are bad only above zero. Others count from zero up.
    """

    losses: Floats
    weights: Floats
    is_signed: bool
    #: The lowest mean that a region may have.
    least_mean: float
    broad: float = _BROAD

    @classmethod
    def of(cls, losses: Floats, base: Floats, is_signed: bool) -> "Evidence":
        tame = capped(losses)
        tame = tame / (np.abs(tame).max() or 1.0)
        if not is_signed:
            # An offset far above the losses' spread, or below zero, would hide every lift.
            tame = tame - (0.0 if 0 <= tame.min() <= tame.std() else tame.min())
        least = max(float(base @ tame), 0.0) + _LEAST_LIFT * float(base @ np.abs(tame))
        return cls(tame, base / base.mean(), is_signed, least)

    def subset(self, rows: np.ndarray) -> "Evidence":
        return replace(self, losses=self.losses[rows], weights=self.weights[rows])

    def only(self, is_counted: np.ndarray) -> "Evidence":
        """Like `subset`, but every row keeps its place."""
        return replace(self, weights=self.weights * is_counted)

    def unlimited(self) -> "Evidence":
        """With no toll on breadth."""
        return replace(self, broad=1.0)

    @cached_property
    def weighted(self) -> Floats:
        return self.weights * self.losses

    @cached_property
    def mass(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def mean(self) -> float:
        return float(self.weighted.sum()) / self.mass

    @cached_property
    def variance(self) -> float:
        """Of a sum of losses, for each unit of its weight."""
        return float(self.weights**2 @ (self.losses - self.mean) ** 2) / self.mass

    @property
    def usual(self) -> float:
        """The mean that a region has to beat."""
        return max(self.mean, 0.0)

    @property
    def can_search(self) -> bool:
        counted = self.losses[self.weights > 0]
        return counted.size >= 4 * MIN_ROWS and counted.max() > max(counted.min(), 0.0)

    def __call__(self, mass: Any, total: Any) -> Any:
        """The log likelihood ratio of a higher mean in rows of that weight and total loss.

        It is Gaussian for signed losses, and otherwise quasi-Poisson, as larger losses vary more.
        """
        inside = np.clip(mass, 0.5, self.mass - 0.5)
        expected, everything = inside * self.usual, self.mass * self.mean
        if self.is_signed:
            ratio = (total - expected) ** 2 / (2 * inside * (1 - inside / self.mass))
        else:
            total = np.clip(total, 0, everything)
            rest = everything - total
            ratio = xlogy(total, total / expected) + xlogy(rest, rest / (everything - expected))
            ratio = ratio * self.mean
        breadth = np.maximum(mass / (self.broad * self.mass), 1.0)
        fits = (mass >= MIN_ROWS) & (total > expected) & (mass < self.mass - 0.5)
        return np.where(fits, ratio / self.variance / breadth, 0.0)

    def mean_of(self, mask: np.ndarray) -> float:
        return float(self.weighted @ mask / (self.weights @ mask or 1.0))

    def prefers_whole(self, piece: np.ndarray, whole: np.ndarray) -> bool:
        return self.mean_of(whole) >= _EVEN * self.mean_of(piece)

    def confirms(self, mask: np.ndarray) -> bool:
        """For rows chosen blind: a permutation test, matched in its first three moments."""
        if not 3 <= np.count_nonzero(mask) < mask.size or not np.ptp(self.losses):
            return False
        inside = self.weights * mask / (self.weights @ mask)
        contrast = inside - self.weights / self.mass
        standard = (self.losses - self.losses.mean()) / self.losses.std()
        contrast /= np.linalg.norm(contrast)
        chance = pearson3.sf(contrast @ standard, np.mean(standard**3) * np.sum(contrast**3))
        if self.is_signed:
            # Where two models merely disagree more, the losses vary more about the same mean.
            gaps = inside * (self.losses - self.usual)
            chance = max(chance, pearson3.sf(gaps.sum() / (np.linalg.norm(gaps) or 1.0), 0.0))
        return bool(chance < SIGNIFICANCE and self.mean_of(mask) >= self.least_mean)
