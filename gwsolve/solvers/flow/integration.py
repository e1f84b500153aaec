"""The paper's gradient flow: mass moves from i to j at rate w·p_i·(ξ_j − ξ_i)₊."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.errors import ConvergenceError
from gwsolve.kernels.arcs import ordered
from gwsolve.kernels.formulas import LIGHTEST
from gwsolve.numerics.measures import chi_square
from gwsolve.runtime.caching import cached_property
from gwsolve.solvers.devices.cpu import Probe, Update
from gwsolve.solvers.flow.diffusion import Diffusion, DiffusionSteps
from gwsolve.solvers.geometric.exact import first_time_for
from gwsolve.solvers.geometric.sweep import carry_uphill, turnover_time
from gwsolve.solvers.ode.events import Event, until_event
from gwsolve.solvers.ode.refinement import NEGLIGIBLE, refine, resume
from gwsolve.solvers.ode.runs import Ladder, Run
from gwsolve.solvers.ode.stepping import (
    Adaptive,
    FixedEuler,
    Move,
    Point,
    Scheme,
    until_time,
)
from gwsolve.solvers.scaled import ScaledProblem

#: More fixed steps would take minutes on the smallest graph.
MAX_FIXED_STEPS = 10**7
#: Fixed steps get this many times the exact flow's time to reach an ess, and this many steps more.
_PATIENCE, _SPARE_STEPS = 2, 10
#: The share of ``tol`` for locating an ess.
_EVENT_SHARE = 1 / 4
#: Empty nodes count as holding `LIGHTEST`, which may feed no more than this much mass to others.
_MOST_PHANTOM_MASS = 1e-3
#: After this many turnover times, each step is compared with the flow's limit.
_LONG_FLOW = 8.0
#: time·entropy·degree beyond which rounding hides what still crosses the valleys.
_LONGEST_DIFFUSION = 1e11
#: d log χ² / d log(time) at short times.
_CHI_SQUARE_SLOPE = 2.0


class Drift:
    """The flow without entropy, which is linear in the masses."""

    #: An implicit step is one sequential pass in a fixed order, so it pays early.
    implicit_from = 40.0

    def __init__(self, scaled: ScaledProblem) -> None:
        self.passes = scaled.passes
        self.scaled, self.losses = scaled, scaled.uploaded[0]

    @cached_property
    def ascending(self) -> Indices:
        return ordered.upward_order(*self.passes.arcs[:2], self.scaled.losses)

    def probe(self, state: Floats) -> Probe:
        return self.passes.net_inflow(self.losses, state)

    def euler(self, state: Floats, dt: float, anchor: Floats, keep: float) -> Update:
        return self.passes.transport(
            self.losses, state, dt=(1 - keep) * dt, carry=1 - keep, anchor=anchor, keep=keep
        )

    def backward_euler(self, start: Floats, dt: float, guess: Floats) -> Floats:
        passes, visit = self.passes, (self.scaled.losses, self.ascending)
        return passes.upload(ordered.carry_uphill(*passes.arcs, *visit, passes.download(start), dt))


class Flow:
    """A `GraphSolver` that follows the flow, by adaptive steps or by a fixed ``step``."""

    def __init__(
        self,
        scaled: ScaledProblem,
        entropy: float,
        step: float | None,
        tol: float,
        ladder: Ladder | None = None,
    ) -> None:
        self.ladder = ladder
        self.scaled, self.entropy, self.step, self.tol = scaled, entropy, step, tol
        self.system = Diffusion(scaled, entropy, tol) if entropy else Drift(scaled)
        self.start = Point(self.system, 0.0, scaled.uploaded[1])

    @cached_property
    def turnover(self) -> float:
        drift = turnover_time(self.scaled.probe)
        return 1 / (1 / drift + self.entropy * self.scaled.layout.mean_degree)

    @cached_property
    def limit(self) -> Run:
        """Where the flow ends: on the local maxima, or with entropy at p ∝ q·exp(ℓ/β)."""
        base = self.scaled.base
        if self.entropy:
            return Run(self.scaled.softmax(self.scaled.losses / self.entropy), math.inf, exact=True)
        return Run(
            carry_uphill(self.scaled.passes, self.scaled.losses, base, math.inf),
            math.inf,
            exact=True,
        )

    def at_time(self, time: float) -> Run:
        if self.step is not None:
            return self._last(until_time(self._fixed(self.step, time), self.start, time), math.inf)
        if time == math.inf:
            return self.limit

        def solve(refinement: float, expected: Run | None) -> Run:
            return self._follow(until_time(self._scheme(refinement), self.start, time))

        return resume(solve, self.ladder and self.ladder.to_time(time), self.scaled, self.tol)

    def along(self, times: Sequence[float]) -> Iterator[Run]:
        """`at_time` at rising, finite times. Each goes on from the last whole step before it."""
        reached: dict[float, Point] = {}

        def moves(scheme: Scheme, key: float) -> Iterator[Move]:
            for move in until_time(scheme, reached.get(key, self.start), time):
                if move.end.time < time:
                    reached[key] = move.end
                yield move

        def solve(refinement: float) -> Run:
            run = self._follow(moves(self._scheme(refinement), refinement))
            return replace(run, refinement=refinement)

        for time in times:
            if self.step is not None:
                yield self._last(moves(self._fixed(self.step, time), self.step), math.inf)
                continue
            known = [solve(refinement) for refinement in sorted(reached)]
            yield refine(solve, self.tol, self.scaled.base.size, known=known)
            for refinement in sorted(reached)[:-2]:
                del reached[refinement]

    def settling_time(self) -> float:
        """When the flow has reached its limit, to ``tol``. Infinite if that takes too long."""
        try:
            return self._follow(until_time(self._scheme(1.0), self.start, math.inf)).time
        except ConvergenceError:
            return math.inf

    def at_chi_square(self, target: float) -> Run:
        guess = first_time_for(self.scaled, target)

        def moves(scheme: Scheme, precision: float) -> Iterator[Move]:
            def gauge(point: Point) -> float:
                return math.sqrt(
                    self.scaled.passes.chi_square(point.state, self.start.state) / target
                )

            return until_event(scheme, self.start, Event(gauge, guess, precision))

        def solve(refinement: float, expected: Run | None = None) -> Run:
            run = self._follow(
                moves(
                    self._scheme(refinement).expecting(guess), _EVENT_SHARE * self.tol / refinement
                ),
                target,
            )
            # Every run looks for the first crossing itself, so any can guide another.
            return replace(run, slope=_CHI_SQUARE_SLOPE)

        if self.step is None:
            base = self.scaled.base
            ladder = self.ladder and self.ladder.to_chi_square(target, base)
            return resume(
                solve,
                ladder,
                self.scaled,
                self.tol,
                gauge=lambda run: chi_square(run.weights, base) / target,
            )
        # Fixed steps can chatter for ever, so the exact flow says when to give up.
        longest = _PATIENCE * solve(1.0).time + _SPARE_STEPS * self.step
        return self._last(moves(self._fixed(self.step, longest), _EVENT_SHARE * self.tol), longest)

    @cached_property
    def _uploaded_limit(self) -> Floats:
        return self.scaled.passes.upload(self.limit.weights)

    def _weights(self, point: Point) -> Floats:
        return self.scaled.cleaned(self.scaled.passes.download(point.state))

    def _scheme(self, refinement: float) -> Adaptive:
        if self.entropy:
            return DiffusionSteps(refinement, self.turnover, first_rate=self.start.probe.fastest)
        return Adaptive(refinement, self.turnover)

    def _fixed(self, step: float, time: float) -> FixedEuler:
        if not time <= MAX_FIXED_STEPS * step:
            raise ValueError(
                f"this flow needs more than {MAX_FIXED_STEPS:,} fixed steps; "
                "use a larger step, or step=None"
            )
        return FixedEuler(step, self.scaled.time_scale)

    def _last(self, moves: Iterator[Move], longest: float) -> Run:
        point = self.start
        for move in moves:
            point = move.end
            if point.time >= longest:
                break
        return Run(self._weights(point), point.time)

    def _follow(self, moves: Iterator[Move], target: float | None = None) -> Run:
        """Run to the end, or to the limit: the flow never moves away from it in L1."""
        point, smooth = self.start, not self.entropy
        for move in moves:
            point, smooth = move.end, smooth and not move.step.implicit
            if (
                self.entropy
                and point.time * self.start.probe.fastest * LIGHTEST > _MOST_PHANTOM_MASS
            ):
                raise ConvergenceError(
                    "with entropy, time × the largest gap between neighbours' losses must stay "
                    "below about 1e20; cap the losses, or use entropy=0"
                )
            if point.time < _LONG_FLOW * self.turnover:
                continue
            gap = self.scaled.passes.l1_distance(point.state, self._uploaded_limit)
            stuck = point.time * self.entropy * self.scaled.layout.mean_degree > _LONGEST_DIFFUSION
            if gap > NEGLIGIBLE * self.tol and not stuck:
                continue
            weak = target is not None and chi_square(self.limit.weights, self.scaled.base) <= target
            if gap <= NEGLIGIBLE * self.tol and (weak or target is None):
                return replace(self.limit, time=point.time, error=gap)
            if weak:
                return self.limit
            if stuck:
                raise ConvergenceError(
                    "the flow crosses the valleys between its peaks too slowly to be followed "
                    "this far; use a shorter time, a higher ess, or GeometricWasserstein"
                )
        return Run(self._weights(point), point.time, smooth=smooth)
