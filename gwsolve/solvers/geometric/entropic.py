"""The exact worst case in a geometric Wasserstein ball, with entropy β > 0.

At time τ its weights are the sweep's for u = τ·(ℓ − β·log(p/q)). That is a mild correction while
β·τ·degree is small, which `FixedPoint` handles. Otherwise the dual problem is minimised, and
longer times are reached by continuation.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.numerics.measures import chi_square, l1_distance, log_ratio
from gwsolve.numerics.roots import Crossing, Trial
from gwsolve.runtime.caching import cached_property
from gwsolve.solvers.geometric.dual import Dual, Forecast
from gwsolve.solvers.geometric.exact import ExactWorstCase, first_time_for
from gwsolve.solvers.geometric.fixed_point import MILD, FixedPoint, Gauge, NotMildError
from gwsolve.solvers.geometric.geodesics import squared_distance
from gwsolve.solvers.geometric.preconditioner import Network, Swept
from gwsolve.solvers.ode.refinement import Run, refine
from gwsolve.solvers.terrain import Terrain

#: The factor between times during continuation, and the accuracy asked on the way.
_CONTINUATION, _ROUGH = 6.0, 0.1


@dataclass(frozen=True, eq=False)
class EntropicDemand:
    """G(u) = βτ·log Σ q·exp((ℓ − u/τ)/β), on each component."""

    terrain: Terrain
    entropy: float
    time: float

    def _log_tilt(self, potential: Floats) -> tuple[Floats, Floats]:
        """log(wanted/q), and the logarithm of the normaliser."""
        terrain, layout = self.terrain, self.terrain.layout
        logits = (terrain.height - potential / self.time) / self.entropy
        top = layout.component_maxima(logits)
        logits -= top
        total = layout.component_sums(terrain.base * np.exp(logits))
        total = np.log(total / layout.component_sums(terrain.base))
        return logits - total, np.broadcast_to(top + total, logits.shape)

    def at(self, potential: Floats) -> tuple[float, Floats]:
        tilt, normaliser = self._log_tilt(potential)
        value = self.entropy * self.time * float((self.terrain.base * normaliser).sum())
        return value, self.terrain.base * np.exp(tilt)

    def curvature(self, potential: Floats, weights: Floats, extra: Floats | float) -> Floats:
        """With the logarithmic mean, one step is exact where the sweep's response is negligible."""
        base = self.terrain.base
        wanted, actual = self._log_tilt(potential)[0], log_ratio(weights, base)
        gap = np.maximum(np.abs(wanted - actual), 1e-12)
        mean = base * np.exp(np.maximum(wanted, actual)) * -np.expm1(-gap) / gap
        return (mean + extra) / (self.entropy * self.time)

    def restrain(self, potential: Floats, step: Floats, ceiling: Floats) -> Floats:
        base, layout = self.terrain.base, self.terrain.layout
        tilt = self._log_tilt(potential)[0]
        shift = layout.component_sums(base * np.exp(tilt) * step) / layout.component_sums(base)
        room = log_ratio(ceiling, base) - tilt
        return np.maximum(step, shift - self.entropy * self.time * room)


class EntropicWorstCase:
    """Solves a terrain that is not flat, by time, by cost or by χ², all in the terrain's units."""

    def __init__(self, terrain: Terrain, entropy: float, tol: float) -> None:
        self.terrain, self.entropy, self.tol = terrain, entropy, tol
        self.dual = Dual(terrain.passes, terrain.base)
        self.mild_time = MILD / (entropy * terrain.layout.mean_degree)
        #: Before this time the entropy moves the weights by far less than tol.
        self.faint_time = 1e-4 * tol * self.mild_time
        self.latest: tuple[float, Swept, Forecast] | None = None

    @cached_property
    def gibbs(self) -> Floats:
        """The answer with no limit on the distance."""
        return self.terrain.softmax(self.terrain.height / self.entropy)

    @cached_property
    def plain(self) -> ExactWorstCase:
        return ExactWorstCase(self.terrain, self.tol)

    def at_time(self, time: float) -> Run:
        if time < self.faint_time:
            return self.plain.at_time(time)

        def solve(refinement: float) -> Run:
            self.dual.refinement = refinement
            run = self._reach(time, lambda *_: 0.0)
            return run if run.time == time else replace(self._unbounded(), time=time)

        return self._if_mild(time, None) or refine(solve, self.tol, self.terrain.base.size)

    def at_cost(self, cost: float) -> Run:
        def gauge(swept: Swept, forecast: Forecast) -> float:
            return max(swept.cost + forecast.cost, swept.cost / 2) / cost

        guess = self.plain.linear_time(cost)
        if guess < self.faint_time and (run := self.plain.at_cost(cost)).time < self.faint_time:
            return run
        if guess < self.mild_time:
            guess = self.plain.rough_time(cost)
        return self._if_mild(guess, lambda run: run.cost / cost) or self._search(gauge, guess)

    def at_chi_square(self, target: float) -> Run:
        def gauge(swept: Swept, forecast: Forecast) -> float:
            return chi_square(swept.weights, self.terrain.base) / target

        guess, base = first_time_for(self.terrain, target), self.terrain.base
        if (
            guess < self.faint_time
            and (run := self.plain.at_chi_square(target)).time < self.faint_time
        ):
            return run
        # Past an ess of a quarter it may have dipped and risen again, which only a scan can tell.
        mild = (
            self._if_mild(guess, lambda run: chi_square(run.weights, base) / target)
            if target <= 3
            else None
        )
        return mild or self._search(gauge, guess)

    def _if_mild(self, time: float, gauge: Gauge | None) -> Run | None:
        if time > self.mild_time or self._saturating_time(time) < time:
            return None
        try:
            solver = FixedPoint(self.terrain, self.entropy, time, gauge, self.tol)
            return refine(solver.solve, self.tol, self.terrain.base.size)
        except NotMildError:
            return None

    def _search(self, gauge: Callable[[Swept, Forecast], float], guess: float) -> Run:
        time, slope = min(guess, self.mild_time, self._saturating_time(guess)), 1.5

        def slack(swept: Swept, forecast: Forecast) -> float:
            return min(abs(gauge(swept, forecast) - 1) / 10, _ROUGH)

        def evaluate(time: float) -> Trial[Run]:
            run = self._reach(time, slack)
            assert self.latest
            return Trial(gauge(*self.latest[1:]), run, self._is_unbounded(run))

        def solve(refinement: float) -> Run:
            nonlocal time, slope
            self.dual.refinement = refinement
            search = Crossing(evaluate, self.tol / 2 / refinement**0.5, slope, growth=3.0)
            trial = search.find(time)
            time, slope = trial.answer.time, search.slope
            if trial.last and trial.gauge < 1 - search.precision:
                return self._unbounded()
            return trial.answer

        return refine(solve, self.tol, self.terrain.base.size)

    def _saturating_time(self, time: float) -> float:
        """After this time the worst case without entropy no longer changes."""
        if not self.plain.is_long(time):
            return math.inf
        return 8 * self.plain.summit.cost / (self.tol * self.terrain.top_gap)

    def _is_unbounded(self, run: Run) -> bool:
        return l1_distance(run.weights, self.gibbs) <= self.tol / 4

    def _unbounded(self) -> Run:
        assert self.latest
        cost, _ = squared_distance(self.dual, self.gibbs, self.latest[1].potential, self.tol)
        return Run(self.gibbs, math.inf, cost, exact=True)

    def _reach(self, time: float, slack: Callable[[Swept, Forecast], float]) -> Run:
        """Solve at ``time``, or at an earlier time whose answer is already the unbounded one."""
        while True:
            if self.latest is None:
                safe = min(self.mild_time, self._saturating_time(time))
            else:
                safe = max(
                    _CONTINUATION * self.latest[0], min(self.mild_time, 1e3 * self.latest[0])
                )
            if time <= safe:
                return self._solve(time, slack)

            def rough(swept: Swept, forecast: Forecast) -> float:
                return _ROUGH * min(l1_distance(swept.weights, self.gibbs), 1.0)

            run = self._solve(safe, rough)
            if self._is_unbounded(run):
                return run

    def _solve(self, time: float, slack: Callable[[Swept, Forecast], float]) -> Run:
        def done(swept: Swept, forecast: Forecast) -> bool:
            allowed = max(self.tol / 8, slack(swept, forecast))
            return forecast.weights <= allowed and abs(forecast.cost) <= 4 * allowed * swept.cost

        demand = EntropicDemand(self.terrain, self.entropy, time)
        swept, forecast = self.dual.minimise(demand, self._predict(time), done)
        self.latest = (time, swept, forecast)
        return Run(swept.weights, time, swept.cost, forecast.weights)

    def _predict(self, time: float) -> Floats:
        """Follow the last solution's tangent to a new time."""
        if self.latest is None:
            return time * self.terrain.height
        last, swept, forecast = self.latest
        if time == last or time <= self.mild_time:
            return time / last * (forecast.potential if time <= self.mild_time else swept.potential)
        curvature = swept.weights / (self.entropy * time)
        model = Network.around(self.terrain.passes, swept, swept.weights, curvature)
        # The wanted weights are exponential in the result, so it needs that many more digits.
        sharpen = min(1 - swept.potential.min() / (self.entropy * time), 1e10)
        return swept.potential + (time / last - 1) * model.solve(
            model.bend(swept.potential), sharpen
        )
