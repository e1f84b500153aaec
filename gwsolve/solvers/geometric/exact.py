"""The exact worst case in a geometric Wasserstein ball, without entropy."""

import math
from collections.abc import Iterator
from dataclasses import replace

from gwsolve.arguments.arrays import Floats
from gwsolve.numerics.measures import inner
from gwsolve.runtime.caching import cached_property
from gwsolve.solvers.geometric.calibration import Calibration
from gwsolve.solvers.geometric.outline import Outline, outline
from gwsolve.solvers.geometric.sweep import (
    HamiltonJacobi,
    Sweep,
    carry_uphill,
    eikonal_depth,
    lopsidedness,
    turnover_time,
)
from gwsolve.solvers.ode.refinement import EVENT_SHARE, NEGLIGIBLE, RunGauge, Solve, resume
from gwsolve.solvers.ode.runs import Ladder, Run
from gwsolve.solvers.ode.stepping import Point
from gwsolve.solvers.scaled import ScaledProblem

#: A sweep this many turnover times long costs more than checking for saturation first.
_LONG_SWEEP = 8.0
#: The `lopsidedness` beyond which stability alone sets the step, so that the longest
#: stable steps may be accurate enough.
_LOPSIDED = 100.0
#: The error of given steps is about its largest after this many turnover times.
_HARDEST_TIME = 1.5
#: The relative precision of a time that only starts a search.
_ROUGH_TIME = 0.05
#: A radius this close to the saturated cost is that cost, rounded on its way through the units.
_COST_ROUNDING = 1e-12
#: The saturated cost takes an infinite time, so a curve towards it stops at this share.
_NEARLY_SATURATED = 0.95


class ExactWorstCase:
    """A `BallSolver`: one sweep forwards and one backwards, refined until two runs agree."""

    def __init__(self, scaled: ScaledProblem, tol: float, ladder: Ladder | None = None) -> None:
        self.scaled, self.tol, self.ladder = scaled, tol, ladder
        losses, base = scaled.uploaded
        self.start = Point(HamiltonJacobi(scaled.passes, base), 0.0, losses)
        self.start.probe = scaled.probe

    @cached_property
    def saturated(self) -> Run:
        """The cheapest way to put all mass on each component's largest loss.

        At long times φ = −A/s, where A = ½ Σ w (A_i − A_j)₊², and the cost is 2⟨q, A⟩.
        """
        passes, base = self.scaled.passes, self.scaled.base
        depth = eikonal_depth(passes, is_top=self.scaled.losses == 0)
        weights = carry_uphill(passes, depth, base, math.inf)
        return Run(weights, math.inf, -2 * inner(base, depth), exact=True)

    def is_long(self, time: float) -> bool:
        return time > _LONG_SWEEP * turnover_time(self.start.probe)

    def linear_time(self, cost: float) -> float:
        """The time to reach a small cost."""
        return math.sqrt(cost) / math.sqrt(2 * self.start.probe.energy)

    def rough_time(self, cost: float) -> float:
        sweep = Sweep(self.start, refinement=1.0)
        self._saturates(sweep.to_cost(cost, precision=_ROUGH_TIME))
        return sweep.point.time

    def at_time(self, time: float) -> Run:
        # The mass below the tops is at most cost / (2·time·gap).
        allowed = 2 * time * self.scaled.top_gap * NEGLIGIBLE * self.tol
        if self.is_long(time) and self.saturated.cost <= allowed:
            return replace(
                self.saturated, time=time, error=NEGLIGIBLE * self.tol if time < math.inf else 0.0
            )

        def solve(refinement: float, expected: Run | None) -> Run:
            sweep = self._sweep(refinement, expected)
            self._saturates(sweep.to_time(time))
            return replace(sweep.result(), time=time)

        return self._refine(solve, self.ladder and self.ladder.to_time(time))

    def at_cost(self, cost: float) -> Run:
        if self.is_long(self.linear_time(cost)) and self._affords_saturation(cost):
            return self.saturated

        hint = None

        def solve(refinement: float, expected: Run | None) -> Run:
            nonlocal hint
            sweep, hint = self._sweep(refinement, expected), expected.time if expected else hint
            is_saturated = self._saturates(
                sweep.to_cost(cost, EVENT_SHARE * self.tol / refinement, hint)
            )
            hint = sweep.point.time
            if is_saturated and self._affords_saturation(cost):
                return self.saturated
            return sweep.result()

        ladder = self.ladder and self.ladder.to_cost(cost)
        return self._refine(solve, ladder, gauge=lambda run: run.cost / cost)

    def at_chi_square(self, target: float) -> Run:
        scaled = self.scaled
        ladder = self.ladder and self.ladder.to_chi_square(target, scaled.base)
        time, slope = (0.0, ladder.foot.slope) if ladder else (first_time_for(scaled, target), 2.0)
        calibration = Calibration(scaled, target, self.tol, time, slope)

        def solve(refinement: float, expected: Run | None) -> Run:
            sweep = self._sweep(refinement, expected)

            def run_to(time: float) -> Run:
                self._saturates(sweep.to_time(time))
                return sweep.result()

            return calibration.search(run_to, refinement, expected) or self.saturated

        return self._refine(solve, ladder, calibration.gauge)

    def before(self, end: Run, fractions: Floats) -> Iterator[Run]:
        """The worst cases at rising fractions of the time to ``end``, from one forward sweep."""
        end = self._finite(end)
        hardest = self._hardest(end, fractions)
        sweep = Sweep(self.start, hardest.refinement)
        for fraction in fractions:
            sweep.run_to(float(fraction * end.time))
            yield replace(sweep.result(), error=hardest.error)

    def outline_before(self, end: Run, fractions: Floats) -> Outline:
        """Likewise, without the weights."""
        end = self._finite(end)
        sweep = Sweep(self.start, self._hardest(end, fractions).refinement)
        return outline(sweep, (fractions * end.time).tolist(), end, self.scaled, self.tol)

    def _hardest(self, end: Run, fractions: Floats) -> Run:
        """The run that needed the shortest steps. As mass gathers, the error falls again."""
        first = float(fractions.min(initial=1.0)) * end.time
        time = max(first, _HARDEST_TIME * turnover_time(self.start.probe))
        if 2 * time > end.time:
            return end
        early = replace(self.at_time(time), ladder=None)
        return end if early.exact else max(end, early, key=lambda run: run.refinement)

    def _finite(self, end: Run) -> Run:
        return self.at_cost(_NEARLY_SATURATED * end.cost) if end.exact else end

    def _affords_saturation(self, cost: float) -> bool:
        return self.saturated.cost <= cost * (1 + _COST_ROUNDING)

    def _sweep(self, refinement: float, expected: Run | None) -> Sweep:
        stops = tuple(expected.time * stop for stop in expected.stops) if expected else ()
        return Sweep(self.start, refinement, stops=stops)

    def _refine(self, solve: Solve, ladder: Ladder | None, gauge: RunGauge | None = None) -> Run:
        lopsided = lopsidedness(self.start.probe) > _LOPSIDED
        return resume(solve, ladder, self.scaled, self.tol, gauge=gauge, lopsided=lopsided)

    def _saturates(self, points: Iterator[Point]) -> bool:
        """Follow a sweep to its end, or until next to no mass can be left below the tops."""
        return any(
            -point.probe.level <= NEGLIGIBLE * self.tol * self.scaled.top_gap for point in points
        )


def first_time_for(scaled: ScaledProblem, target: float) -> float:
    """When χ² would reach ``target`` if the mass kept its first velocity."""
    losses, base = scaled.uploaded
    velocity = scaled.passes.download(scaled.passes.net_inflow(losses, base).slope)
    return math.sqrt(target) / math.sqrt(inner(velocity, velocity / scaled.base))
