"""The term G of the dual problem ``⟨q, Φ₁(u)⟩ + G(u)``: for the distance, and for entropy."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.numerics.measures import inner, log_ratio
from gwsolve.solvers.scaled import ScaledProblem

#: Logarithms closer than this are equal, and their logarithmic mean is either.
_SAME_LOG = 1e-12


class Marginal(Protocol):
    """The term G, which says what distribution is wanted at the end of the path."""

    def at(self, potential: Floats) -> tuple[float, Floats]:
        """G(u), and the wanted distribution −∇G(u)."""

    def curvature(self, potential: Floats, weights: Floats, extra: Floats | float) -> Floats:
        """The diagonal of G's Hessian between the wanted masses and ``weights``, plus ``extra``."""

    def restrain(self, potential: Floats, step: Floats, ceiling: Floats) -> Floats:
        """The step, cut short wherever it would lift a wanted mass above ``ceiling``."""


@dataclass(frozen=True, eq=False)
class FixedMarginal:
    """G(u) = −⟨u, b⟩."""

    wanted: Floats

    def at(self, potential: Floats) -> tuple[float, Floats]:
        return -inner(potential, self.wanted), self.wanted

    def curvature(self, potential: Floats, weights: Floats, extra: Floats | float) -> Floats:
        return np.zeros(weights.size)

    def restrain(self, potential: Floats, step: Floats, ceiling: Floats) -> Floats:
        return step


@dataclass(frozen=True, eq=False)
class EntropicMarginal:
    """G(u) = βτ·log Σ q·exp((ℓ − u/τ)/β), on each component."""

    scaled: ScaledProblem
    entropy: float
    time: float

    def _log_tilt(self, potential: Floats) -> tuple[Floats, Floats]:
        """log(wanted/q), and the logarithm of the normaliser."""
        return self.scaled.log_softmax((self.scaled.losses - potential / self.time) / self.entropy)

    def at(self, potential: Floats) -> tuple[float, Floats]:
        tilt, normaliser = self._log_tilt(potential)
        value = self.entropy * self.time * float((self.scaled.base * normaliser).sum())
        return value, self.scaled.base * np.exp(tilt)

    def curvature(self, potential: Floats, weights: Floats, extra: Floats | float) -> Floats:
        """With the logarithmic mean, one step is exact where the sweep's response is negligible."""
        base = self.scaled.base
        wanted, actual = self._log_tilt(potential)[0], log_ratio(weights, base)
        gap = np.maximum(np.abs(wanted - actual), _SAME_LOG)
        mean = base * np.exp(np.maximum(wanted, actual)) * -np.expm1(-gap) / gap
        return (mean + extra) / (self.entropy * self.time)

    def restrain(self, potential: Floats, step: Floats, ceiling: Floats) -> Floats:
        base, layout = self.scaled.base, self.scaled.layout
        tilt = self._log_tilt(potential)[0]
        shift = layout.component_sums(base * np.exp(tilt) * step) / layout.component_sums(base)
        room = log_ratio(ceiling, base) - tilt
        return np.maximum(step, shift - self.entropy * self.time * room)
