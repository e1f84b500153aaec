"""A problem on a graph, in the kernels' node order and in units that cannot overflow."""

import math
from dataclasses import dataclass

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.graph.layout import Layout
from gwsolve.numerics.measures import relative_entropy
from gwsolve.problem import Problem
from gwsolve.runtime.caching import cached_property
from gwsolve.solvers.devices.choice import passes_on
from gwsolve.solvers.devices.cpu import Passes, Probe, take

#: Scaled losses reach about 2 to this power, so the squares of far smaller gaps do not underflow.
_LOSS_EXPONENT = 200
#: An entropy below this fraction of the losses changes nothing near the top.
_LEAST_ENTROPY = 1e-100
#: Local differences can be far smaller than the range, and so can an entropy that matters.
_LEAST_LOCAL_ENTROPY = 1e-250
#: A time, cost or χ² below this moves no weight by a rounding error.
_LEAST_STRENGTH = 1e-120


@dataclass(frozen=True, eq=False)
class ScaledProblem:
    """``losses`` are the caller's over ``unit``, less a constant on each component.

    The sweep needs digits near each component's top, so by default that is 0. Rules that move
    mass by ``local`` differences need them everywhere, and one huge loss must not absorb them.
    """

    passes: Passes
    losses: Floats
    base: Floats
    unit: float
    local: bool

    @classmethod
    def of(cls, problem: Problem, local: bool = False) -> "ScaledProblem":
        layout = problem.layout
        unit = math.ldexp(1.0, max(math.frexp(problem.loss_range)[1] - _LOSS_EXPONENT, -1000))
        losses = take(problem.losses, layout.order)
        losses -= np.clip(0.0, *problem.extremes) if local else layout.component_maxima(losses)
        losses *= 1.0 / unit
        base = problem.base if problem.is_uniform else take(problem.base, layout.order)
        return cls(passes_on(problem.device, layout), losses, base, unit, local)

    @property
    def layout(self) -> Layout:
        return self.passes.layout

    @cached_property
    def uploaded(self) -> tuple[Floats, Floats]:
        """The losses and the base, where the passes run."""
        return self.passes.upload(self.losses), self.passes.upload(self.base)

    @cached_property
    def probe(self) -> Probe:
        """H at the losses, which gives the first rates of the sweep and the flow."""
        return self.passes.hamiltonian(*self.uploaded)

    @property
    def time_scale(self) -> float:
        """The kernels' time for one unit of the caller's."""
        return self.unit * self.layout.scale

    @cached_property
    def top_gap(self) -> float:
        """The smallest drop from a component's largest loss to another."""
        return -float(self.losses.max(where=self.losses < 0, initial=-np.inf))

    @cached_property
    def is_flat(self) -> bool:
        return bool((self.losses == self.layout.component_maxima(self.losses)).all())

    def moves(self, strength: float) -> bool:
        """Whether a time, a cost or a χ² is large enough to move any mass."""
        return strength > _LEAST_STRENGTH and not self.is_flat

    def entropy_charge(self, mass: Floats, entropy: float) -> float:
        return float(entropy) * relative_entropy(mass, self.base) if entropy else 0.0

    def scaled_entropy(self, entropy: float) -> float:
        limit = 2.0**_LOSS_EXPONENT
        value = min(float(entropy) / self.unit, limit / _LEAST_ENTROPY)
        least = _LEAST_LOCAL_ENTROPY if self.local else _LEAST_ENTROPY
        return value if value > limit * least else 0.0

    def softmax(self, logits: Floats) -> Floats:
        """p ∝ q·exp(logits), where each component keeps its mass."""
        tilt = np.exp(logits - self.layout.component_maxima(logits))
        return self.layout.rescaled(self.base * tilt, self.base)

    def log_softmax(self, logits: Floats) -> tuple[Floats, Floats]:
        """log(p/q) for those weights, and what was taken from the logits to give it."""
        layout = self.layout
        top = layout.component_maxima(logits)
        logits = logits - top
        total = layout.component_sums(self.base * np.exp(logits))
        total = np.log(total / layout.component_sums(self.base))
        logits -= total
        return logits, np.broadcast_to(top + total, logits.shape)

    def to_samples(self, mass: Floats) -> Floats:
        """A distribution in the caller's order."""
        return take(mass, self.layout.position)

    def cleaned(self, mass: Floats) -> Floats:
        return self.layout.cleaned(mass, self.base)
