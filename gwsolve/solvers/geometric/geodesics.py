"""The cheapest way from one distribution to another."""

from dataclasses import dataclass

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels import ordered
from gwsolve.numerics.measures import inner
from gwsolve.solvers.devices.cpu import Passes
from gwsolve.solvers.geometric.dual import Dual, Forecast
from gwsolve.solvers.geometric.preconditioner import Swept
from gwsolve.solvers.geometric.sweep import Sweep
from gwsolve.solvers.ode.refinement import Run, refine


@dataclass(frozen=True, eq=False)
class FixedDemand:
    """G(u) = −⟨u, b⟩."""

    wanted: Floats

    def at(self, potential: Floats) -> tuple[float, Floats]:
        return -inner(potential, self.wanted), self.wanted

    def curvature(self, potential: Floats, weights: Floats, extra: Floats | float) -> Floats:
        return np.zeros(weights.size)

    def restrain(self, potential: Floats, step: Floats, ceiling: Floats) -> Floats:
        return step


def squared_distance(
    dual: Dual, wanted: Floats, potential: Floats, tol: float, l1: float = np.inf
) -> tuple[float, Swept]:
    """GW² from the dual's base to ``wanted``, to a relative ``tol``, and the last sweep."""

    def done(swept: Swept, forecast: Forecast) -> bool:
        small = max(20 * forecast.gain, abs(forecast.cost)) <= tol * swept.cost
        return small and forecast.weights <= l1

    swept, forecast = dual.minimise(FixedDemand(wanted), potential, done)
    # The dual value is second-order accurate in the potential; the sweep's own cost is not.
    value = inner(swept.potential, wanted) - swept.level + forecast.gain / 2
    return max(2 * value, 0.0), swept


class Transport:
    """From ``source`` to ``target``, which hold the same mass on every component."""

    def __init__(self, passes: Passes, source: Floats, target: Floats, tol: float) -> None:
        self.passes, self.source, self.target, self.tol = passes, source, target, tol
        self.dual = Dual(passes, source)
        # Nodes that must end empty belong infinitely far down, so start them nearly there.
        depth = ordered.march(*passes.arcs, np.where(target > 0, 0.0, -np.inf), 1.0, True)
        self.potential = np.where(np.isfinite(depth), depth, 0.0) * 30 / tol

    def cost(self) -> float:
        def solve(refinement: float) -> Run:
            cost = self._solve(refinement, np.inf)
            # Changes in the logarithm are relative changes in the cost.
            return Run(np.log([cost + 1e-20]), 1.0, cost)

        return refine(solve, self.tol, self.source.size).cost

    def path(self, count: int) -> Floats:
        """``count`` distributions along the geodesic, at evenly spaced times."""

        def solve(refinement: float) -> Run:
            self._solve(refinement, self.tol / 4)
            sweep = Sweep.starting(self.passes, self.source, self.potential, refinement)
            return Run(np.concatenate(sweep.waypoints(count)), 1.0)

        tol = self.tol * max(count - 2, 1) / 2
        path = refine(solve, tol, self.source.size).weights.reshape(count, -1)
        path[-1] = self.target
        return path

    def _solve(self, refinement: float, l1: float) -> float:
        self.dual.refinement = refinement
        cost, swept = squared_distance(self.dual, self.target, self.potential, self.tol, l1)
        self.potential = swept.potential
        return cost
