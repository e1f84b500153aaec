"""The cheapest way from one distribution to another."""

import math
import operator
from dataclasses import replace

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.numerics.measures import inner, l1_distance
from gwsolve.solvers.devices.cpu import Passes
from gwsolve.solvers.geometric.dual import QUICK_STEPS, Done, Dual, Forecast
from gwsolve.solvers.geometric.marginals import FixedMarginal
from gwsolve.solvers.geometric.preconditioner import Swept
from gwsolve.solvers.geometric.sweep import Sweep, eikonal_depth
from gwsolve.solvers.ode.refinement import refine
from gwsolve.solvers.ode.runs import Run

#: All that is left to gain may be this many times what the next step promises, and what the two
#: before it did. On a rough problem one promise can be small by chance.
_GAIN_SHORTFALLS = (20, 4, 1)
#: A slow search converges as the root of its steps, so what is left is this many times
#: what the last half of them gained. No more than so many count, so that the search still ends.
_TAIL_SHORTFALL, _MOST_RECENT = 3.0, 100
#: Secants for such a search, as the distance has no marginal's curvature to tie slow modes down.
_SLOW_MEMORY = 12
#: Once the first run has settled, shorter steps move the potential by little and the value by its
#: square. The sweep's own cost, which follows the potential, may then be off by this many ``tol``.
_REFINED_SLACK = 10.0
#: In eikonal depths: the cliff around the target, over ``tol``; and the slope beyond it.
_EMPTY_DEPTH, _SLOPE_DEPTH = 4, 2
#: The dual problem takes this share of a path's ``tol``.
_DUAL_SHARE = 1 / 4
#: Costs below this count as equal, so that a zero distance settles.
_LEAST_COST = 1e-20
#: The next step may be this many times smaller than the potential's error.
_STEP_SHORTFALL = 10


def _squared_distance(
    dual: Dual,
    wanted: Floats,
    potential: Floats,
    tol: float,
    is_close: Done,
    slack: float,
) -> tuple[float, Swept]:
    """GW² from the dual's base to ``wanted``, to a relative ``tol``, and the last sweep.

    The sweep's own cost must settle too, to ``slack`` times that, lest a slow mode be missed.
    """

    gains: list[float] = []

    def done(swept: Swept, forecast: Forecast) -> bool:
        gains.append(forecast.gain)
        promised = max(map(operator.mul, reversed(gains), _GAIN_SHORTFALLS))
        if len(gains) > QUICK_STEPS:
            recent = gains[-min(len(gains) // 2, _MOST_RECENT) :]
            promised = max(promised, _TAIL_SHORTFALL * sum(recent))
        left = max(abs(forecast.cost) / slack, promised)
        return left <= tol * swept.cost and is_close(swept, forecast)

    swept, forecast = dual.minimise(FixedMarginal(wanted), potential, done)
    # The dual value is second-order accurate in the potential; the sweep's own cost is not.
    value = inner(swept.potential, wanted) - swept.level + forecast.gain / 2
    return max(2 * value, 0.0), swept


class Transport:
    """From ``source`` to ``target``, which hold the same mass on every component."""

    def __init__(self, passes: Passes, source: Floats, target: Floats, tol: float) -> None:
        self.passes, self.source, self.target, self.tol = passes, source, target, tol
        self.dual = Dual(passes, source, _SLOW_MEMORY)
        self.potential = _first_potential(passes, source, target, tol)

    def cost(self) -> float:
        def solve(refinement: float) -> Run:
            slack = 1.0 if refinement == 1 else _REFINED_SLACK
            cost, swept = self._solve(refinement, lambda *_: True, slack)
            return Run(self.target, time=1.0, cost=cost, smooth=swept.smooth)

        first = replace(solve(1.0), refinement=1.0)
        return refine(solve, self.tol, self.source.size, apart=_costs_apart, known=[first]).cost

    def gradients(self) -> tuple[float, Floats, Floats]:
        """GW², and its gradients in the source and the target: −2·Φ₁(u) and 2·u."""

        def is_close(swept: Swept, forecast: Forecast) -> bool:
            step = self._spread(forecast.potential - swept.potential, self.target)
            return _STEP_SHORTFALL * step <= self.tol * (
                size(swept.end, swept.potential) + swept.cost
            )

        def size(end: Floats, start: Floats) -> float:
            return self._spread(end, self.source) + self._spread(start, self.target) + _LEAST_COST

        def solve(refinement: float) -> Run:
            cost, swept = self._solve(refinement, is_close)
            return Run(swept.end, time=1.0, cost=cost, potential=swept.potential)

        def apart(coarse: Run, fine: Run) -> float:
            assert coarse.potential is not None
            assert fine.potential is not None
            change = size(fine.weights - coarse.weights, fine.potential - coarse.potential)
            scale = size(fine.weights, fine.potential) + fine.cost
            return max((change - _LEAST_COST) / scale, _costs_apart(coarse, fine))

        run = refine(solve, self.tol, self.source.size, apart=apart)
        return run.cost, -2 * run.weights, 2 * self.potential

    def path(self, count: int) -> Floats:
        """``count`` distributions along the geodesic, at evenly spaced times."""

        def solve(refinement: float) -> Run:
            self._solve(refinement, lambda _, forecast: forecast.weights <= _DUAL_SHARE * self.tol)
            sweep = Sweep.starting(self.passes, self.source, self.potential, refinement)
            return Run(np.concatenate(sweep.waypoints(count)), time=1.0)

        tol = self.tol * max(count - 2, 1) / 2
        path = refine(solve, tol, self.source.size).weights.reshape(count, -1)
        path[-1] = self.target
        return path

    def _solve(self, refinement: float, is_close: Done, slack: float = 1.0) -> tuple[float, Swept]:
        self.dual.refinement = refinement
        cost, swept = _squared_distance(
            self.dual, self.target, self.potential, self.tol, is_close, slack
        )
        self.potential = swept.potential
        return cost, swept

    def _spread(self, values: Floats, mass: Floats) -> float:
        """The mean distance of ``values`` from their mean on each component."""
        weighted = mass * values
        return l1_distance(weighted, self.passes.layout.rescaled(mass, weighted))


def _first_potential(passes: Passes, source: Floats, target: Floats, tol: float) -> Floats:
    """Nodes that must end empty belong infinitely far down, so start them nearly there.

    One cliff around the target does that. A steep slope beyond it would only shorten the steps.
    """
    is_wanted = target > 0
    depth = _depth_below(passes, is_wanted)
    is_border = passes.hamiltonian(is_wanted.astype(np.float64), source).slope > 0
    cliff = np.maximum(depth, depth.min(where=is_border, initial=0.0))
    # Within the target, the further from the source the higher.
    height = -_depth_below(passes, source > 0)
    least = height.min(where=is_wanted, initial=np.inf)
    return np.where(is_wanted, height - least, cliff * (_EMPTY_DEPTH / tol) + _SLOPE_DEPTH * depth)


def _depth_below(passes: Passes, is_top: np.ndarray) -> Floats:
    if is_top.all():
        return np.zeros(passes.size)
    depth = eikonal_depth(passes, is_top)
    return np.where(np.isfinite(depth), depth, 0.0)


def _costs_apart(coarse: Run, fine: Run) -> float:
    return abs(math.log((coarse.cost + _LEAST_COST) / (fine.cost + _LEAST_COST)))
