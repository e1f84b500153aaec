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
from gwsolve.solvers.devices.cpu import Passes, take

#: Heights reach about 2 to this power, so the squares of far smaller gaps do not underflow.
_HEIGHT_EXPONENT = 200
#: An entropy below this fraction of the heights changes nothing near the top.
_LEAST_ENTROPY = 1e-100
_LEAST_STRENGTH = 1e-120


@dataclass(frozen=True, eq=False)
class Terrain:
    """``height`` is the losses over ``unit``, less a constant on each component.

    The sweep needs digits near each component's top, so by default that is 0. Rules that move
    mass by ``local`` differences need them everywhere, and one huge loss must not absorb them.
    """

    passes: Passes
    height: Floats
    base: Floats
    unit: float
    local: bool

    @classmethod
    def of(cls, problem: Problem, local: bool = False) -> "Terrain":
        layout = problem.layout
        unit = math.ldexp(1.0, max(math.frexp(problem.spread)[1] - _HEIGHT_EXPONENT, -1000))
        height = take(problem.losses, layout.order)
        height -= np.clip(0.0, *problem.extremes) if local else layout.component_maxima(height)
        height *= 1.0 / unit
        base = problem.base if problem.is_uniform else take(problem.base, layout.order)
        return cls(passes_on(problem.device, layout), height, base, unit, local)

    @property
    def layout(self) -> Layout:
        return self.passes.layout

    @cached_property
    def uploaded(self) -> tuple[Floats, Floats]:
        """The height and the base, where the passes run."""
        return self.passes.upload(self.height), self.passes.upload(self.base)

    @property
    def time_scale(self) -> float:
        """The kernels' time for one unit of the caller's."""
        return self.unit * self.layout.scale

    @cached_property
    def top_gap(self) -> float:
        """The smallest drop from a component's largest height to another."""
        return -float(self.height.max(where=self.height < 0, initial=-np.inf))

    @cached_property
    def is_flat(self) -> bool:
        return bool((self.height == self.layout.component_maxima(self.height)).all())

    def moves(self, strength: float) -> bool:
        """Whether a time, a cost or a χ² is large enough to move any mass."""
        return strength > _LEAST_STRENGTH and not self.is_flat

    def entropy_charge(self, mass: Floats, entropy: float) -> float:
        return float(entropy) * relative_entropy(mass, self.base) if entropy else 0.0

    def scaled_entropy(self, entropy: float) -> float:
        limit = 2.0**_HEIGHT_EXPONENT
        scaled = min(float(entropy) / self.unit, limit / _LEAST_ENTROPY)
        return scaled if scaled > limit * _LEAST_ENTROPY ** (2.5 if self.local else 1) else 0.0

    def softmax(self, logits: Floats) -> Floats:
        """p ∝ q·exp(logits), where each component keeps its mass."""
        tilt = np.exp(logits - self.layout.component_maxima(logits))
        return self.layout.rescaled(self.base * tilt, self.base)

    def to_samples(self, mass: Floats) -> Floats:
        """A distribution in the caller's order."""
        return take(mass, self.layout.position)

    def cleaned(self, mass: Floats) -> Floats:
        return self.layout.cleaned(mass, self.base)
