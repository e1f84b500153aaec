"""The exact worst case in a geometric Wasserstein ball, with entropy β > 0.

At time τ its weights are the sweep's for u = τ·(ℓ − β·log(p/q)). That is a mild correction while
β·τ·degree is small, which `FixedPoint` handles. Otherwise the dual problem is minimised, and
longer times are reached by continuation.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from gwsolve.arguments.arrays import Floats
from gwsolve.numerics.measures import chi_square, l1_distance
from gwsolve.numerics.roots import Crossing, Trial
from gwsolve.runtime.caching import cached_property
from gwsolve.solvers.devices.cpu import Passes
from gwsolve.solvers.geometric.dual import Dual, Forecast
from gwsolve.solvers.geometric.exact import ExactWorstCase, first_time_for
from gwsolve.solvers.geometric.fixed_point import MILD, FixedPoint, NotMildError, tilt_after
from gwsolve.solvers.geometric.geodesics import Transport
from gwsolve.solvers.geometric.marginals import EntropicMarginal
from gwsolve.solvers.geometric.preconditioner import Preconditioner, Swept
from gwsolve.solvers.ode.events import has_kept_rising
from gwsolve.solvers.ode.refinement import EVENT_SHARE, NEGLIGIBLE, RunGauge, resume
from gwsolve.solvers.ode.runs import Ladder, Run
from gwsolve.solvers.scaled import ScaledProblem

#: The factor between times during continuation, and the accuracy asked on the way.
_CONTINUATION, _ROUGH = 6.0, 0.1
#: The same factor while the entropy is mild, where a solution simply scales with the time.
_MILD_CONTINUATION = 1e3
#: β·τ·degree, over ``MILD·tol``, below which the entropy moves the weights by far less than tol.
_FAINT = 1e-4
#: Past this χ², an ess of a quarter, it may have peaked and fallen, which only a scan can tell.
_MONOTONE_CHI_SQUARE = 3
#: A first guess at d log(gauge) / d log(time), and the most that a scan multiplies the time by.
_FIRST_SLOPE, _SCAN_GROWTH = 1.5, 3.0
#: A trial is solved this many times more closely than it misses the target, to tell which side.
_TRIAL_SHARPNESS = 10
#: Weights within this share of ``tol`` of the Gibbs weights are taken for them.
_GIBBS_SHARE = 1 / 4
#: A cost is quadratic in the weights' shift, so its relative error may be this many times theirs.
_COST_PER_WEIGHT = 4
#: Conjugate gradients can be asked for no more digits than these.
_MOST_SHARPENING = 1e10
#: An earlier run that is further than this in L1 from what it now implies is no place to start.
_FAR_START = 0.5


class _Solved(NamedTuple):
    time: float
    swept: Swept
    forecast: Forecast


class EntropicWorstCase:
    """A `BallSolver`: by the fixed point where the entropy is mild, and otherwise by the dual."""

    def __init__(
        self, scaled: ScaledProblem, entropy: float, tol: float, ladder: Ladder | None = None
    ) -> None:
        self.scaled, self.entropy, self.tol = scaled, entropy, tol
        self.dual = Dual(scaled.passes, scaled.base)
        self.mild_time = MILD / (entropy * scaled.layout.mean_degree)
        self.faint_time = _FAINT * tol * self.mild_time
        self.latest: _Solved | None = None
        #: A time and a potential to go on from, in place of the latest solution.
        self.seed: tuple[float, Floats] | None = None
        #: What a search has read, by time.
        self.gauges: dict[float, float] = {}
        is_plain = ladder is not None and ladder.foot.potential is None
        self.ladder = None if is_plain else ladder
        self.plain_ladder = ladder if is_plain else None

    @cached_property
    def gibbs(self) -> Floats:
        """The answer with no limit on the distance."""
        return self.scaled.softmax(self.scaled.losses / self.entropy)

    @cached_property
    def unbounded(self) -> Run:
        """`gibbs` and its cost. It needs no continuation, which on a long graph may not settle."""
        transport = Transport(Passes(self.scaled.layout), self.scaled.base, self.gibbs, self.tol)
        cost = transport.cost()
        return Run(self.gibbs, math.inf, cost, exact=True, potential=transport.potential)

    @cached_property
    def plain(self) -> ExactWorstCase:
        return ExactWorstCase(self.scaled, self.tol, self.plain_ladder)

    def at_time(self, time: float) -> Run:
        if time < self.faint_time:
            return self.plain.at_time(time)
        if time == math.inf:
            return self.unbounded

        def solve(refinement: float, expected: Run | None) -> Run:
            self._prepare(refinement, expected)
            run = self._reach(time, lambda *_: 0.0)
            return run if run.time == time else replace(self.unbounded, time=time)

        ladder = self.ladder and self.ladder.to_time(time)
        run = self._if_mild(time, None, ladder) or resume(
            solve, self._near(ladder), self.scaled, self.tol
        )
        return replace(run, time=time)

    def at_cost(self, cost: float) -> Run:
        def forecast_gauge(swept: Swept, forecast: Forecast) -> float:
            return max(swept.cost + forecast.cost, swept.cost / 2) / cost

        def gauge(run: Run) -> float:
            return run.cost / cost

        guess, ladder = self.plain.linear_time(cost), self.ladder and self.ladder.to_cost(cost)
        if guess < self.faint_time and (run := self.plain.at_cost(cost)).time < self.faint_time:
            return run
        # A radius that affords the largest loss probably does not bind.
        is_ample = self.plain.is_long(guess) and self.plain.saturated.cost <= cost
        if is_ample and self.unbounded.cost <= cost:
            return self.unbounded
        if guess < self.mild_time and not ladder:
            guess = self.plain.rough_time(cost)
        return self._if_mild(guess, gauge, ladder) or self._search(
            forecast_gauge, gauge, guess, ladder
        )

    def at_chi_square(self, target: float) -> Run:
        def gauge(run: Run | Swept, *_: Forecast) -> float:
            return chi_square(run.weights, self.scaled.base) / target

        guess = first_time_for(self.scaled, target)
        if (
            guess < self.faint_time
            and (run := self.plain.at_chi_square(target)).time < self.faint_time
        ):
            return run
        ladder = self.ladder and self.ladder.to_chi_square(target, self.scaled.base)
        mild = self._if_mild(guess, gauge, ladder) if target <= _MONOTONE_CHI_SQUARE else None
        run = mild or self._search(gauge, gauge, guess, ladder)
        if run.ladder and (mild or has_kept_rising(self.gauges)):
            foot = replace(run.ladder.foot, slope=_FIRST_SLOPE)
            return replace(run, ladder=replace(run.ladder, foot=foot))
        return run

    def _if_mild(self, time: float, gauge: RunGauge | None, ladder: Ladder | None) -> Run | None:
        time = ladder.foot.time if ladder and gauge else time
        # Only the fixed point leaves stops, and where it failed before it would fail again.
        if time > self.mild_time or (ladder and not ladder.foot.stops):
            return None
        if self._saturating_time(time) < time:
            return None
        try:
            solver = FixedPoint(self.scaled, self.entropy, time, gauge, self.tol)
            return resume(solver.solve, ladder, self.scaled, self.tol, gauge=gauge)
        except NotMildError:
            return None

    def _search(
        self,
        gauge: Callable[[Swept, Forecast], float],
        run_gauge: RunGauge,
        guess: float,
        ladder: Ladder | None,
    ) -> Run:
        time, slope = min(guess, self.mild_time, self._saturating_time(guess)), _FIRST_SLOPE

        def slack(swept: Swept, forecast: Forecast) -> float:
            return min(abs(gauge(swept, forecast) - 1) / _TRIAL_SHARPNESS, _ROUGH)

        def evaluate(time: float) -> Trial[Run]:
            run = self._reach(time, slack)
            assert self.latest
            self.gauges[time] = gauge(self.latest.swept, self.latest.forecast)
            return Trial(self.gauges[time], run, last=self._is_unbounded(run))

        def solve(refinement: float, expected: Run | None) -> Run:
            nonlocal time, slope
            self._prepare(refinement, expected)
            search = Crossing(
                evaluate, EVENT_SHARE * self.tol / refinement**0.5, slope, growth=_SCAN_GROWTH
            )
            trial = search.find(expected.time if expected else time)
            time, slope = trial.answer.time, search.slope
            if trial.last and trial.gauge < 1 - search.precision:
                return self.unbounded
            return trial.answer

        return resume(solve, self._near(ladder), self.scaled, self.tol, gauge=run_gauge)

    def _near(self, ladder: Ladder | None) -> Ladder | None:
        """The dual's wanted weights are exponential in the losses, so it needs a near start."""
        if ladder is None:
            return None
        wanted = self.scaled.softmax(tilt_after(ladder.foot, self.scaled, self.entropy))
        return ladder if l1_distance(wanted, ladder.foot.weights) <= _FAR_START else None

    def _prepare(self, refinement: float, expected: Run | None) -> None:
        self.dual.refinement = refinement
        if expected is None or expected.potential is None:
            return
        potential = expected.potential
        if self.latest is None:
            tilt = tilt_after(expected, self.scaled, self.entropy)
            potential = expected.time * (self.scaled.losses - self.entropy * tilt)
        self.seed = (expected.time, potential)

    def _saturating_time(self, time: float) -> float:
        """After this time the worst case without entropy no longer changes."""
        if not self.plain.is_long(time):
            return math.inf
        return self.plain.saturated.cost / (NEGLIGIBLE * self.tol * self.scaled.top_gap)

    def _is_unbounded(self, run: Run) -> bool:
        return l1_distance(run.weights, self.gibbs) <= _GIBBS_SHARE * self.tol

    def _reach(self, time: float, slack: Callable[[Swept, Forecast], float]) -> Run:
        """Solve at ``time``, or at an earlier time whose answer is already the unbounded one."""
        if self.seed:
            return self._solve(time, slack)
        while True:
            if self.latest is None:
                safe = min(self.mild_time, self._saturating_time(time))
            else:
                safe = max(
                    _CONTINUATION * self.latest.time,
                    min(self.mild_time, _MILD_CONTINUATION * self.latest.time),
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
            allowed = max(NEGLIGIBLE * self.tol, slack(swept, forecast))
            is_cost_settled = abs(forecast.cost) <= _COST_PER_WEIGHT * allowed * swept.cost
            return forecast.weights <= allowed and is_cost_settled

        marginal = EntropicMarginal(self.scaled, self.entropy, time)
        swept, forecast = self.dual.minimise(marginal, self._predict(time), done)
        self.latest = _Solved(time, swept, forecast)
        return Run(
            swept.weights, time, cost=swept.cost, error=forecast.weights, potential=swept.potential
        )

    def _predict(self, time: float) -> Floats:
        """Follow the last solution's tangent to a new time."""
        if self.seed:
            (last, potential), self.seed = self.seed, None
            return time / last * potential
        if self.latest is None:
            return time * self.scaled.losses
        last, swept, forecast = self.latest
        if time == last or time <= self.mild_time:
            return time / last * (forecast.potential if time <= self.mild_time else swept.potential)
        curvature = swept.weights / (self.entropy * time)
        preconditioner = Preconditioner.around(self.scaled.passes, swept, swept.weights, curvature)
        # The wanted weights are exponential in the result, so it needs that many more digits.
        sharpen = min(1 - swept.potential.min() / (self.entropy * time), _MOST_SHARPENING)
        return swept.potential + (time / last - 1) * preconditioner.solve(
            preconditioner.marginal_hessian(swept.potential), sharpen
        )
