"""Find the potential u whose sweep over unit time delivers a wanted distribution.

Both the worst case with entropy and the distance minimise the convex function
``⟨q, Φ₁(u)⟩ + G(u)``, whose gradient is the sweep's weights less the wanted ones.
The method is L-BFGS, started from a graph Laplacian that approximates the sweep's Hessian.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from gwsolve.arrays import Floats
from gwsolve.errors import ConvergenceError
from gwsolve.kernels import passes as kernels
from gwsolve.kernels.threads import over_chunks
from gwsolve.solvers.krylov import conjugate_gradient
from gwsolve.solvers.measures import inner
from gwsolve.solvers.passes import Passes
from gwsolve.solvers.sweep import Sweep, cost_at

_MAX_SWEEPS = 2000
_MAX_SHORTENINGS = 25
P = dict(mem=5, floor=1e-9, reg=1e-3, damp=0.5, mob="max", red=0.05)
COUNT = [0, 0]


class Demand(Protocol):
    """The term G."""

    def at(self, potential: Floats) -> tuple[float, Floats]:
        """G(u), and the wanted distribution −∇G(u)."""

    def curvature(self, potential: Floats, weights: Floats) -> Floats:
        """The diagonal of G's Hessian, on the way from the wanted distribution to ``weights``."""


class Swept(NamedTuple):
    potential: Floats
    weights: Floats
    cost: float
    level: float


class Forecast(NamedTuple):
    """What the next step is expected to do: to the weights in L1, to the cost, and to the value."""

    weights: float
    cost: float
    gain: float


class Dual:
    """Remembers the sweep's curvature, which does not depend on the demand."""

    def __init__(self, passes: Passes, base: Floats) -> None:
        self.passes, self.base = passes, base
        self.refinement = 1.0
        memory = P["mem"] if base.size > 5000 else 4 * P["mem"]
        self.pairs: deque[tuple[Floats, Floats]] = deque(maxlen=memory)

    def sweep(self, potential: Floats) -> Swept:
        COUNT[0] += 1
        potential = potential - self.passes.layout.component_maxima(potential)
        sweep = Sweep.starting(self.passes, self.base, potential, self.refinement)
        weights = self.passes.layout.cleaned(sweep.weights_at(1.0), self.base)
        return Swept(potential, weights, cost_at(sweep.point), sweep.point.probe.level)

    def minimise(
        self, demand: Demand, potential: Floats, done: Callable[[Swept, Forecast], bool]
    ) -> tuple[Swept, Forecast]:
        swept = self.sweep(potential)
        value, wanted = demand.at(swept.potential)
        for _ in range(_MAX_SWEEPS):
            shortfall = wanted - swept.weights
            model = self.model(demand, swept, wanted)
            step = self._quasi_newton(model, shortfall)
            change = shortfall - model.bend(step)
            forecast = Forecast(
                min(np.abs(shortfall).sum(), 3 * np.abs(change).sum()),
                2 * inner(swept.potential, change),
                inner(step, shortfall),
            )
            if done(swept, forecast):
                return swept, forecast
            del model, change, shortfall
            swept, value, wanted = self._search(demand, swept, value, step, forecast.gain)
        raise ConvergenceError("the dual problem did not settle; raise tol")

    def model(self, demand: Demand, swept: Swept, wanted: Floats) -> "Model":
        curvature = demand.curvature(swept.potential, swept.weights)
        return Model.around(self.passes, self.base, swept, wanted, curvature)

    def _quasi_newton(self, model: "Model", shortfall: Floats) -> Floats:
        """The two-loop recursion, with the demand's present curvature in every pair."""
        rest, used = shortfall, []
        for move, response in reversed(self.pairs):
            response = response + model.bend(move)
            if (bend := inner(move, response)) > 0:
                share = inner(move, rest) / bend
                rest = rest - share * response
                used.append((move, response, bend, share))
        step = model.solve(rest)
        for move, response, bend, share in reversed(used):
            step += (share - inner(response, step) / bend) * move
        return step

    def _search(
        self, demand: Demand, start: Swept, value: float, step: Floats, gain: float
    ) -> tuple[Swept, float, Floats]:
        """Shorten the step until it does not overshoot. Slopes decide: values carry step errors."""
        length = 1.0
        for _ in range(_MAX_SHORTENINGS):
            swept = self.sweep(start.potential + length * step)
            new_value, wanted = demand.at(swept.potential)
            slope = inner(step, wanted - swept.weights) / gain
            rise = new_value + swept.level - value - start.level
            if slope >= 0 or (slope > -0.8 and rise <= 1e-3 * start.cost):
                self.pairs.append((length * step, swept.weights - start.weights))
                return swept, new_value, wanted
            length *= min(max(1 / (1 - slope), 0.1), 0.5)
        raise ConvergenceError("the dual problem stalled at rounding error; raise tol")


@dataclass(frozen=True, eq=False)
class Model:
    """The Hessian, roughly: the demand's diagonal plus a Laplacian weighted by the moving mass."""

    passes: Passes
    potential: Floats
    mobility: Floats
    curvature: Floats
    ridge: Floats
    diagonal: Floats

    @classmethod
    def around(
        cls, passes: Passes, base: Floats, swept: Swept, wanted: Floats, curvature: Floats
    ) -> "Model":
        size, potential = passes.size, swept.potential
        degrees, rates = np.empty(size), np.empty(size)
        mass = np.maximum(swept.weights, wanted) + P["floor"] / size
        arguments = (*passes.arcs, potential)
        over_chunks(kernels.upwind_degrees, size, *arguments, mass, degrees, rates)
        # A node that drains fast feels a change in its potential only briefly.
        mobility = mass / (1 + P["damp"] * rates)
        over_chunks(kernels.upwind_degrees, size, *arguments, mobility, degrees, rates)
        # Peaks compete for mass even where the nodes between them are empty.
        ridge = P["reg"] * np.maximum(mobility - base, 0) * passes.layout.mean_degree / (1 + swept.cost*passes.layout.mean_degree) + curvature + 1e-9 * degrees
        diagonal = degrees + ridge
        diagonal[diagonal == 0] = 1.0
        return cls(passes, potential, mobility, curvature, ridge, diagonal)

    def bend(self, vector: Floats) -> Floats:
        """The demand's Hessian times a vector. It ignores a constant on any component."""
        bent = self.curvature * vector
        return bent - self.passes.layout.rescaled(self.curvature, bent)

    def laplacian(self, vector: Floats) -> Floats:
        COUNT[1] += 1
        out = np.empty(vector.size)
        arguments = (*self.passes.arcs, self.potential, self.mobility, vector, out)
        over_chunks(kernels.upwind_laplacian, vector.size, *arguments)
        return out

    def solve(self, target: Floats) -> Floats:
        return conjugate_gradient(lambda x: self.laplacian(x) + self.ridge * x, self.diagonal, target, P["red"])
