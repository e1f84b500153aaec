"""Cressie–Read balls of a power k below 1: p ∝ q·(1 + c·d)^(−1/(1 − k)), for one scalar c.

Here d is how far a loss lies below the largest, over their range. No weight reaches zero at any c.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels.tilts import reciprocal_sums
from gwsolve.numerics.measures import LARGEST_EXPONENT, chi_square, inner, power_divergence
from gwsolve.numerics.roots import Crossing, Trial
from gwsolve.problem import Problem, Solution

#: Below this change of any ratio p/q, its first-order form is exact to rounding.
_LINEAR = 1e-8
#: Past this strength the weights below the top are next to the least float.
_STRONGEST = 1e290
#: The quick form of the divergence is a difference. Below this, it has too few digits left.
_LEAST_DIFFERENCE = 1e-4
#: Relative, for the strength. The rounding of a small target t adds the second over √t.
_PRECISION, _ROUNDING = 1e-10, 1e-15


def divergence_of(ratios: Floats, base: Floats, power: float) -> float:
    """The Cressie–Read divergence at any power, from p/q. Each form is exact away from its pole."""
    if power > 0.5:
        return power_divergence(ratios, base, power - 1)
    with np.errstate(divide="ignore", over="ignore"):
        logs = np.log(ratios)
        grown = np.expm1(power * logs) / power if power else logs
        return max(float((base * (ratios - 1 - grown)).sum()) / (1 - power), 0.0)


class _Point(NamedTuple):
    """``log_pull`` is the logarithm of the losses' range over the penalty."""

    weights: Floats
    divergence: float
    log_pull: float


class ReciprocalTilt:
    def __init__(self, problem: Problem, power: float) -> None:
        self.problem, self.power, self.bend = problem, power, 1.0 - power
        self.base, self.drops = problem.base, -problem.unit_losses
        self.centred = inner(self.base, self.drops) - self.drops
        self.variance = inner(self.base * self.centred, self.centred)
        self.top = float(self.base[self.drops == 0].sum())

    def at_radius(self, radius: float) -> Solution:
        if not self.variance or (radius > 0 and self._top_divergence() <= radius):
            return self._saturated()
        pull = math.sqrt(2 * radius / self.variance)
        return self._where(lambda point: point.divergence / radius, pull, radius)

    def at_chi_square(self, target: float) -> Solution:
        if not self.variance or (target > 0 and 1 / self.top - 1 <= target * (1 + _PRECISION)):
            return self._saturated()
        pull = math.sqrt(target / self.variance)
        return self._where(lambda at: chi_square(at.weights, self.base) / target, pull, target)

    def at_penalty(self, penalty: float) -> Solution:
        if not self.variance or penalty <= self.problem.loss_range / _STRONGEST:
            return self._saturated()
        pull = self.problem.loss_range / penalty
        return self._where(lambda at: _exp(at.log_pull - math.log(pull)), pull, 1.0, order=1)

    def _where(
        self, gauge: Callable[[_Point], float], pull: float, target: float, order: float = 2
    ) -> Solution:
        """Where ``gauge`` is 1. To first order, that is at ``pull``."""
        if pull * (1 + self.bend) < _LINEAR:
            penalty = self.problem.loss_range / pull if pull else math.inf
            weights = self.base * (1 + pull * self.centred)
            return Solution(weights, pull**2 * self.variance / 2, penalty)

        def evaluate(strength: float) -> Trial[_Point]:
            point = self._point(strength)
            return Trial(min(gauge(point), _STRONGEST), point, last=strength > _STRONGEST)

        guess = math.expm1(math.log1p(min(self.bend * pull, _STRONGEST)) / max(self.bend, 1.0))
        precision = _PRECISION + _ROUNDING / math.sqrt(target)
        point = Crossing(evaluate, precision, order).find(guess).answer
        penalty = self.problem.loss_range * _exp(-point.log_pull)
        return Solution(point.weights, point.divergence, penalty)

    def _point(self, strength: float) -> _Point:
        """The strength is c or, below power 0, where c can overflow, the ratios' spread less 1."""
        log_end = max(self.bend, 1.0) * math.log1p(strength)
        log_slope = log_end + math.log(-math.expm1(-log_end))
        weights = np.empty(self.base.size)
        mean_log_ramp, total, moment = reciprocal_sums(
            0, weights.size, self.drops, self.base, log_slope, self.bend, weights
        )
        weights /= total
        if self.power == 0:
            divergence = difference = math.log(total) + mean_log_ramp
        else:
            # Σ q·(p/q)ᵏ = total^(1 − k)·(1 + c·⟨p, d⟩).
            reach = moment / total
            grown = np.logaddexp(0.0, log_slope + math.log(reach)) if reach else 0.0
            difference = math.expm1(min(self.bend * math.log(total) + grown, LARGEST_EXPONENT))
            divergence = -difference / (self.power * self.bend)
        if abs(difference) < _LEAST_DIFFERENCE:
            divergence = divergence_of(weights / self.base, self.base, self.power)
        log_pull = log_slope - math.log(self.bend) + self.bend * math.log(total)
        return _Point(weights, divergence, log_pull)

    def _top_divergence(self) -> float:
        if self.power <= 0:
            return math.inf
        return -math.expm1(self.bend * math.log(self.top)) / (self.power * self.bend)

    def _saturated(self) -> Solution:
        if not self.variance:
            return Solution(self.base.copy(), 0.0, 0.0)
        return Solution(self.base * (self.drops == 0) / self.top, self._top_divergence(), 0.0)


def _exp(value: float) -> float:
    return math.exp(min(value, LARGEST_EXPONENT))
