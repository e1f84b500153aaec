"""95% intervals for weighted means of losses."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.runtime.caching import cached_property

_LEVEL = 0.95


class Estimate(NamedTuple):
    """A mean and its interval: numbers, or arrays with an entry a group."""

    mean: Any
    low: Any
    high: Any


@dataclass(frozen=True, eq=False)
class Intervals:
    """Wilson's for a rate; Student's otherwise, on logarithms where no loss is negative."""

    losses: Floats
    is_rate: bool
    is_positive: bool
    #: Squares are taken in this unit, so that they neither overflow nor vanish.
    unit: float

    @classmethod
    def of(cls, losses: Floats) -> "Intervals":
        unit = float(np.abs(losses).max()) or 1.0
        is_rate = bool(((losses == 0) | (losses == 1)).all())
        return cls(losses / unit, is_rate, bool(losses.min() >= 0), unit)

    def mean(self, weights: Floats, extra_variance: float = 0.0) -> Estimate:
        """``extra_variance`` is in squares of `unit`."""
        codes = np.zeros(weights.size, np.intp)
        return Estimate(*(float(x[0]) for x in self.means(weights, codes, 1, extra_variance)))

    def means(
        self, weights: Floats, codes: Indices, count: int, extra_variance: float = 0.0
    ) -> Estimate:
        """For each group. One without weight gets NaN, and so does the interval of a single row."""
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            shares = weights / np.bincount(codes, weights, count)[codes]
            means = np.bincount(codes, shares * self.losses, count)
            sizes = 1 / np.bincount(codes, shares**2, count)
            means[np.isinf(sizes)] = np.nan
            squares = np.bincount(codes, (shares * (self.losses - means[codes])) ** 2, count)
            if self.is_rate:
                low, high = _wilson(means, squares + extra_variance, sizes)
            else:
                squares = squares + extra_variance + (self._unseen / sizes) ** 2
                errors = np.sqrt(squares * sizes / (sizes - 1))
                margins = stdtrit(sizes - 1, (1 + _LEVEL) / 2) * errors
                low, high = means - margins, means + margins
                if self.is_positive:
                    factors = np.exp(margins / np.where(means > 0, means, 1.0))
                    low, high = means / factors, np.where(means > 0, means * factors, high)
                elif self._is_difference_of_rates:
                    low, high = np.maximum(low, -1.0), np.minimum(high, 1.0)
            return Estimate(means * self.unit, low * self.unit, high * self.unit)

    @cached_property
    def _unseen(self) -> float:
        """Where most losses are zero, a group may lack the others by chance: allow it one."""
        sizes = np.abs(self.losses[self.losses != 0])
        return float(np.median(sizes)) if 0 < sizes.size < self.losses.size / 2 else 0.0

    @cached_property
    def _is_difference_of_rates(self) -> bool:
        return self.unit == 1 and not (self.losses % 1).any()


def _wilson(rates: Any, variances: Any, sizes: Any) -> tuple[Floats, Floats]:
    """On as many plain rows as would give that variance, or ``sizes`` if that is fewer."""
    z = stdtrit(np.inf, (1 + _LEVEL) / 2)
    spread = np.maximum(rates * (1 - rates), 0.0)
    sizes = np.where(spread > 1e-12, np.minimum(spread / variances, sizes), sizes)
    centres, shrink = rates + z**2 / (2 * sizes), 1 + z**2 / sizes
    margins = z * np.sqrt(spread / sizes + z**2 / (4 * sizes**2))
    return np.clip((centres - margins) / shrink, 0, 1), np.clip((centres + margins) / shrink, 0, 1)
