"""Proven bounds on an objective: from above by a scalar dual, from below by a feasible point.

A solution only suggests the multipliers and the point, so a wrong one loosens the bounds but cannot
break them. All sums are of gaps below the largest loss, so that an offset costs no precision.
"""

import math
from collections.abc import Callable

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.arguments.partitions import Partition
from gwsolve.numerics.measures import TINY
from gwsolve.problem import Problem, Solution
from gwsolve.solvers.reciprocal import divergence_of

_EPSILON = float(np.finfo(np.float64).eps)
#: Roundings allowed in one term, beside one a term for a sum. A logarithm, of up to 700, magnifies.
_TERM_ROUNDINGS = 2048
#: A gap, and its product with a few factors, is rounded by less than this share.
_GAP_ROUNDING = 16 * _EPSILON
#: Exponents are held to this, where their powers are still normal floats.
_SAFE_EXPONENT = 600.0
#: A computed divergence beyond this may have been held back from overflow.
_LARGEST_DIVERGENCE = 1e280

Bounds = tuple[float, float]


class Bracket:
    """For a ball of a ``radius``, or at a ``penalty``."""

    def __init__(
        self, problem: Problem, radius: float = math.inf, penalty: float | None = None
    ) -> None:
        self.base, self.radius, self.penalty = problem.base, radius, penalty
        self.strata = problem.strata or Partition.of(np.zeros(self.base.size, np.intp), self.base)
        self.largest = problem.extremes[1]
        self.gaps = problem.losses - self.largest
        tops = self.strata.maxima(problem.losses)[self.strata.codes]
        self.top_gaps, self.drops = tops - self.largest, problem.losses - tops
        #: Bounds the relative error of a sum over the samples, and of the base weights.
        self.slack = (2 * self.base.size + _TERM_ROUNDINGS) * _EPSILON

    def of_power(self, solution: Solution, power: float, factor: float) -> Bounds:
        """For ``factor`` times the Cressie–Read divergence."""
        weights = self._distribution(solution.weights)
        ratios = weights / self.base
        spent = divergence_of(ratios, self.base, power)
        # A relative error δ in a ratio r moves its term f by δ·(k·f + r − 1), to first order.
        moved = float(np.abs(weights - self.base).sum())
        spent += self.slack * (2 + abs(power)) * (spent + moved + self.slack)
        lower = self._lower(weights, factor * spent if spent < _LARGEST_DIVERGENCE else math.inf)
        at_top = self.drops == 0
        top_ratios = self.strata.sums(weights * at_top) / self.strata.sums(self.base * at_top)

        def conjugate(price: float) -> tuple[Floats, Floats]:
            return self._power_terms(np.log(top_ratios), factor * price, power)

        return self._shifted(lower, self._upper(solution, conjugate))

    def of_total_variation(self, solution: Solution) -> Bounds:
        weights = self._distribution(solution.weights)
        lower = self._lower(weights, float(np.abs(weights - self.base).sum()) / 2 + self.slack)

        def conjugate(price: float) -> tuple[Floats, Floats]:
            return (terms := np.maximum(self.drops, -price)), -terms

        return self._shifted(lower, self._upper(solution, conjugate))

    def of_tail(self, solution: Solution, alpha: float, tail: Floats) -> Bounds:
        """For CVaR. Each stratum's threshold is its least loss on which ``tail`` has weight."""
        weights = self._distribution(solution.weights)
        # The set is the ball of radius 1/alpha − 1 in the convex measure max(p/q) − 1.
        self.radius = (1 - alpha) / alpha
        lower = self._lower(weights, float((weights / self.base).max()) * (1 + self.slack) - 1)
        levels = -self.strata.maxima(np.where(tail > 0, -self.gaps, 0.0))[self.strata.codes]
        excess = self.base * np.maximum(self.gaps * (1 - _GAP_ROUNDING) - levels, 0.0) / alpha
        upper = self._raised(self.base * levels + excess, excess - self.base * levels)
        return self._shifted(lower, upper)

    def of_weights(self, weights: Floats) -> Bounds:
        """Around the risk of weights whose running sums, by loss, are right to rounding."""
        risk = float((weights * self.gaps).sum())
        error = -self.slack * float(self.gaps.min())
        return self._shifted(risk - error, risk + error)

    def _distribution(self, weights: Floats) -> Floats:
        """Any numbers, made positive and scaled to each stratum's mass."""
        weights = np.clip(np.nan_to_num(np.asarray(weights, np.float64)), 0.0, 1.0)
        return self.strata.rescaled(np.maximum(weights, TINY * (self.base > 0)))

    def _lower(self, weights: Floats, spent: float) -> float:
        """The best of the base, and of ``weights`` drawn towards it until they are in the ball."""
        mean, risk = (float((p * self.gaps).sum()) * (1 + self.slack) for p in (self.base, weights))
        if self.penalty is not None:
            return max(mean, risk - (self.penalty * spent if self.penalty else 0.0))
        share = 1.0 if spent <= self.radius else self.radius / spent * (1 - _GAP_ROUNDING)
        return max(mean, (1 - share) * mean + share * risk)

    def _upper(
        self, solution: Solution, conjugate: Callable[[float], tuple[Floats, Floats]]
    ) -> float:
        """``conjugate(λ)`` gives each sample's dual term, less its stratum's top, and its size."""
        if self.radius == 0 or self.penalty == math.inf:
            return self._raised(self.base * self.gaps, -self.base * self.gaps)
        tops = self.base * self.top_gaps
        saturated = self._raised(tops, -tops)
        price = solution.penalty if self.penalty is None else self.penalty
        if price is None or not TINY < price < math.inf:
            return saturated
        budget = price * self.radius * (1 + self.slack) if self.penalty is None else 0.0
        with np.errstate(all="ignore"):
            terms, sizes = conjugate(price)
            bound = budget + self._raised(tops + self.base * terms, self.base * sizes - tops)
        return min(bound, saturated) if math.isfinite(bound) else saturated

    def _power_terms(self, log_tops: Floats, price: float, power: float) -> tuple[Floats, Floats]:
        """η + λ·f*((ℓ − η)/λ), at the η that gives each stratum's top the ratio exp(log_tops)."""
        excess = power - 1
        at_top = np.clip(log_tops, 0.0, _SAFE_EXPONENT / max(abs(excess), 1.0))[self.strata.codes]
        # f* rises, so raising each loss by its rounding keeps the bound.
        steps = self.drops * (1 - _GAP_ROUNDING) / price
        if excess:
            scaled = excess * steps * np.exp(-excess * at_top)
            logs = at_top + np.log1p(np.maximum(scaled, -1.0)) / excess
            slopes = np.expm1(excess * at_top) / excess
        else:
            logs, slopes = at_top + steps, at_top
        conjugates = np.expm1(power * logs) / power if power else logs
        # The rounding of a logarithm moves its conjugate by this many roundings.
        swings = np.where(logs > -np.inf, np.exp(power * logs) * (at_top + np.abs(logs)), 0.0)
        return price * (conjugates - slopes), price * (np.abs(conjugates) + slopes + swings)

    def _raised(self, terms: Floats, sizes: Floats) -> float:
        return float(terms.sum()) + self.slack * float(sizes.sum())

    def _shifted(self, lower: float, upper: float) -> Bounds:
        """Back from gaps to losses."""
        rounding = 4 * _EPSILON * abs(self.largest)
        return (
            math.nextafter(self.largest + (lower - rounding), -math.inf),
            math.nextafter(self.largest + (upper + rounding), math.inf),
        )
