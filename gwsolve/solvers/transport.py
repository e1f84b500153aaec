"""The cheapest way from one distribution to another."""

from dataclasses import dataclass

import numpy as np

from gwsolve.arrays import Floats
from gwsolve.solvers.dual import Dual, Forecast
from gwsolve.solvers.measures import inner
from gwsolve.solvers.network import Swept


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
        small = forecast.gain <= tol / 20 * swept.cost + 1e-30
        return small and forecast.weights <= l1

    swept, forecast = dual.minimise(FixedDemand(wanted), potential, done)
    # The dual value is second-order accurate in the potential; the sweep's own cost is not.
    return 2 * (inner(swept.potential, wanted) - swept.level + forecast.gain / 2), swept
