"""The exact worst case in a geometric Wasserstein ball, without entropy."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels import ordered
from gwsolve.numerics.measures import chi_square, inner
from gwsolve.numerics.roots import Crossing, Trial
from gwsolve.runtime.caching import cached_property
from gwsolve.solvers.geometric.sweep import Climb, Sweep, carry_uphill, lead_time
from gwsolve.solvers.ode.refinement import Run, refine
from gwsolve.solvers.ode.stepping import Point
from gwsolve.solvers.terrain import Terrain

#: A sweep this many lead times long costs more than checking for saturation first.
_LONG_SWEEP = 8.0
#: The largest rate over the typical one, beyond which stability alone sets the step.
_LOPSIDED = 20.0


class ExactWorstCase:
    """Solves a terrain that is not flat, by time, by cost or by χ², all in the terrain's units."""

    def __init__(self, terrain: Terrain, tol: float) -> None:
        self.terrain = terrain
        self.tol = tol
        height, base = terrain.uploaded
        self.start = Point(Climb(terrain.passes, base), 0.0, height)

    @cached_property
    def summit(self) -> Run:
        """The cheapest way to put all mass on each component's largest loss.

        At long times φ = −A/s, where A = ½ Σ w (A_i − A_j)₊², and the cost is 2⟨q, A⟩.
        """
        passes, base = self.terrain.passes, self.terrain.base
        tops = np.where(self.terrain.height == 0, 0.0, -np.inf)
        depth = ordered.march(*passes.arcs, tops, 1.0, True)
        weights = carry_uphill(passes, depth, base, math.inf)
        return Run(weights, math.inf, -2 * inner(base, depth), exact=True)

    def is_long(self, time: float) -> bool:
        return time > _LONG_SWEEP * lead_time(self.start.probe)

    def linear_time(self, cost: float) -> float:
        """The time to reach a small cost."""
        return math.sqrt(cost) / math.sqrt(2 * self.start.probe.energy)

    def rough_time(self, cost: float) -> float:
        sweep = Sweep(self.start, 1.0)
        self._saturates(sweep.to_cost(cost, 0.05))
        return sweep.point.time

    def at_time(self, time: float) -> Run:
        # The mass below the tops is at most cost / (2·time·gap).
        if self.is_long(time) and 4 * self.summit.cost <= self.tol * time * self.terrain.top_gap:
            return replace(self.summit, time=time, error=self.tol / 8 if time < math.inf else 0.0)

        def solve(refinement: float) -> Run:
            sweep = Sweep(self.start, refinement)
            self._saturates(sweep.to_time(time))
            return replace(sweep.result(), time=time)

        return self._refine(solve)

    def at_cost(self, cost: float) -> Run:
        if self.is_long(self.linear_time(cost)) and self.summit.cost <= cost * (1 + 1e-12):
            return self.summit

        hint = None

        def solve(refinement: float) -> Run:
            nonlocal hint
            sweep = Sweep(self.start, refinement)
            saturated = self._saturates(sweep.to_cost(cost, self.tol / 2 / refinement, hint))
            hint = sweep.point.time
            if saturated and self.summit.cost <= cost * (1 + 1e-12):
                return self.summit
            return sweep.result()

        return self._refine(solve)

    def at_chi_square(self, target: float) -> Run:
        terrain = self.terrain
        time, slope = first_time_for(terrain, target), 2.0

        def solve(refinement: float) -> Run:
            nonlocal time, slope
            sweep = Sweep(self.start, refinement)

            def evaluate(time: float) -> Trial[Run]:
                self._saturates(sweep.to_time(time))
                run = sweep.result()
                left = run.weights.sum(where=terrain.height < 0)
                return Trial(
                    chi_square(run.weights, terrain.base) / target, run, left < self.tol / 8
                )

            search = Crossing(evaluate, self.tol / 2 / refinement, slope, growth=2.0)
            trial = search.find(time)
            if trial.last and trial.gauge < 1 - search.precision:
                return self.summit
            time, slope = trial.answer.time, search.slope
            return trial.answer

        return self._refine(solve)

    def before(self, end: Run, fractions: Floats) -> Iterator[Run]:
        """The worst cases at rising fractions of the time to ``end``, from one forward sweep."""
        if end.exact:
            end = self.at_cost(0.95 * end.cost)
        sweep = Sweep(self.start, end.refinement)
        for fraction in fractions:
            sweep.run_to(float(fraction * end.time))
            yield replace(sweep.result(), error=end.error)

    def _refine(self, solve: Callable[[float], Run]) -> Run:
        lopsided = self.start.probe.fastest * lead_time(self.start.probe) > _LOPSIDED
        return refine(solve, self.tol, self.terrain.base.size, lopsided)

    def _saturates(self, points: Iterator[Point]) -> bool:
        """Follow a sweep to its end, or until next to no mass can be left below the tops."""
        return any(-point.probe.level <= self.tol / 8 * self.terrain.top_gap for point in points)


def first_time_for(terrain: Terrain, target: float) -> float:
    """When χ² would reach ``target`` if the mass kept its first velocity."""
    height, base = terrain.uploaded
    velocity = terrain.passes.download(
        terrain.passes.transport(height, base, 0.0, 1.0, base, 0.0)[0]
    )
    return math.sqrt(target) / math.sqrt(inner(velocity, velocity / terrain.base))
