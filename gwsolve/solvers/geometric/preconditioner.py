"""A cheap stand-in for the sweep's Hessian, which preconditions the dual problem."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels.arcs import gather
from gwsolve.kernels.threads import over_chunks
from gwsolve.numerics.krylov import conjugate_gradient
from gwsolve.numerics.measures import TINY, inner
from gwsolve.runtime.caching import cached_property
from gwsolve.solvers.devices.cpu import Passes

#: Every node conducts as if it held this share of the mean shortfall, plus a trace.
_SHORTFALL_MOBILITY, _LEAST_MOBILITY = 0.3, 1e-12
#: A total mass that keeps an empty node's resistance finite.
_TRACE_MASS = 1e-30
#: Of each degree. It makes the Laplacian definite without changing a step.
_RIDGE = 1e-13
#: A preconditioner need only cut its residual to this share.
_REDUCTION = 0.15


class Swept(NamedTuple):
    """A sweep over unit time from ``potential`` to ``end``, where ``level`` is ⟨q, end⟩.

    ``occupancy`` is each node's mean mass along the geodesic, and ``smooth`` is as in `Run`.
    """

    potential: Floats
    weights: Floats
    cost: float
    level: float
    end: Floats
    occupancy: Floats
    smooth: bool


@dataclass(frozen=True, eq=False)
class Preconditioner:
    """The Hessian, roughly, as an electrical network.

    Along the geodesic, nodes are coupled by a Laplacian weighted by the mass that passes. A node
    that drains feels its own starting potential only briefly, which puts a resistance in series.
    """

    passes: Passes
    potential: Floats
    mobility: Floats
    degrees: Floats
    resistance: Floats
    curvature: Floats

    @classmethod
    def around(
        cls,
        passes: Passes,
        swept: Swept,
        wanted: Floats,
        curvature: Floats,
        mass_floor: Floats | float = 0.0,
    ) -> "Preconditioner":
        size, shortfall = passes.size, wanted - swept.weights
        # Mass that has yet to arrive needs a way through nodes that are still empty.
        mobility = swept.occupancy + np.maximum(shortfall, 0) / 2
        mobility += (_SHORTFALL_MOBILITY * np.abs(shortfall).sum() + _LEAST_MOBILITY) / size
        degrees, gaps = np.empty(size), np.empty(size)
        arguments = (swept.end, mobility, swept.potential, degrees, gaps)
        over_chunks(gather.degrees_and_gaps, size, *passes.arcs, *arguments)
        resistance = gaps / (
            2 * (np.maximum(swept.weights, wanted) + mass_floor) + _TRACE_MASS / size
        )
        return cls(passes, swept.end, mobility, degrees, resistance, curvature)

    @cached_property
    def is_curved(self) -> bool:
        return bool(self.curvature.any())

    def marginal_hessian(self, vector: Floats) -> Floats:
        """The marginal's Hessian times a vector. It ignores a constant on any component."""
        if not self.is_curved:
            return self.curvature
        bent = self.curvature * vector
        return bent - self.passes.layout.rescaled(self.curvature, bent)

    def laplacian(self, ridge: Floats, vector: Floats) -> Floats:
        out = np.empty(vector.size)
        arguments = (*self.passes.arcs, self.potential, self.mobility, ridge, vector, out)
        over_chunks(gather.upwind_laplacian, vector.size, *arguments)
        return out

    def solve(self, target: Floats, sharpen: float = 1.0) -> Floats:
        passed = 1 / (1 + self.curvature * self.resistance)
        ridge = self.curvature * passed + _RIDGE * self.degrees
        diagonal = self.degrees + ridge
        diagonal[diagonal == 0] = 1.0
        inside = conjugate_gradient(
            partial(self.laplacian, ridge),
            diagonal,
            target * passed,
            reduction=_REDUCTION / sharpen,
        )
        return passed * (inside + self.resistance * target)

    def error(self, shortfall: Floats) -> float:
        """How far the weights move as a shortfall closes. The stiffer side gives way."""
        return inner(np.abs(shortfall), self.degrees / (self.degrees + self.curvature / 4 + TINY))
