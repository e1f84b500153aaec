"""The paper's gradient flow: mass moves from i to j at rate w·p_i·(ξ_j − ξ_i)₊."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.errors import ConvergenceError
from gwsolve.kernels import ordered
from gwsolve.kernels.formulas import LIGHTEST
from gwsolve.numerics.measures import chi_square
from gwsolve.runtime.caching import cached_property
from gwsolve.solvers.flow.diffusion import Diffusion
from gwsolve.solvers.geometric.exact import first_time_for
from gwsolve.solvers.geometric.sweep import Climb, carry_uphill, lead_time
from gwsolve.solvers.ode.events import Event, until_event
from gwsolve.solvers.ode.refinement import Run, refine
from gwsolve.solvers.ode.stepping import (
    Adaptive,
    FixedEuler,
    Move,
    Point,
    Probe,
    Scheme,
    until_time,
)
from gwsolve.solvers.terrain import Terrain

MAX_FIXED_STEPS = 10**7
#: After this many lead times, each step is compared with the flow's limit.
_LONG_FLOW = 8.0
#: time·entropy·degree beyond which rounding hides what still crosses the valleys.
_LONGEST_DIFFUSION = 1e11


class Drift:
    """The flow without entropy, which is linear in the masses."""

    implicit_from = 40.0

    def __init__(self, terrain: Terrain) -> None:
        self.passes = terrain.passes
        self.terrain, self.height = terrain, terrain.uploaded[0]

    @cached_property
    def ascending(self) -> Indices:
        return np.argsort(self.terrain.height)

    def probe(self, state: Floats) -> Probe:
        return Probe(*self.passes.transport(self.height, state, 0.0, 1.0, state, 0.0))

    def euler(self, state: Floats, dt: float, anchor: Floats, keep: float) -> tuple[Floats, float]:
        return self.passes.transport(self.height, state, 1 - keep, (1 - keep) * dt, anchor, keep)

    def backward_euler(self, start: Floats, dt: float, guess: Floats) -> Floats:
        passes, visit = self.passes, (self.terrain.height, self.ascending)
        return passes.upload(ordered.carry_uphill(*passes.arcs, *visit, passes.download(start), dt))


class Flow:
    """Follows the flow on a terrain that is not flat, in the terrain's units."""

    def __init__(self, terrain: Terrain, entropy: float, step: float | None, tol: float) -> None:
        self.terrain, self.entropy, self.step, self.tol = terrain, entropy, step, tol
        self.system = Diffusion(terrain, entropy, tol) if entropy else Drift(terrain)
        self.start = Point(self.system, 0.0, terrain.uploaded[1])

    @cached_property
    def lead(self) -> float:
        terrain, (height, base) = self.terrain, self.terrain.uploaded
        drift = lead_time(Climb(terrain.passes, base).probe(height))
        return 1 / (1 / drift + self.entropy * terrain.layout.mean_degree)

    @cached_property
    def limit(self) -> Run:
        """Where the flow ends: on the local maxima, or with entropy at p ∝ q·exp(ℓ/β)."""
        base = self.terrain.base
        if self.entropy:
            return Run(
                self.terrain.softmax(self.terrain.height / self.entropy), math.inf, exact=True
            )
        return Run(
            carry_uphill(self.terrain.passes, self.terrain.height, base, math.inf),
            math.inf,
            exact=True,
        )

    def at_time(self, time: float) -> Run:
        if self.step is not None:
            return self._last(until_time(self._fixed(self.step, time), self.start, time), math.inf)
        if time == math.inf:
            return self.limit
        return refine(
            lambda m: self._follow(until_time(self._scheme(m), self.start, time)),
            self.tol,
            self.terrain.base.size,
        )

    def at_chi_square(self, target: float) -> Run:
        guess = first_time_for(self.terrain, target)

        def moves(scheme: Scheme, precision: float) -> Iterator[Move]:
            def gauge(point: Point) -> float:
                return math.sqrt(
                    self.terrain.passes.chi_square(point.state, self.start.state) / target
                )

            return until_event(scheme, self.start, Event(gauge, guess, precision))

        def solve(refinement: float) -> Run:
            return self._follow(
                moves(Adaptive(refinement, min(self.lead, 1.5 * guess)), self.tol / 4 / refinement),
                target,
            )

        if self.step is None:
            return refine(solve, self.tol, self.terrain.base.size)
        # Fixed steps can chatter for ever, so the exact flow says when to give up.
        longest = 2 * solve(1.0).time + 10 * self.step
        return self._last(moves(self._fixed(self.step, longest), self.tol / 4), longest)

    @cached_property
    def _uploaded_limit(self) -> Floats:
        return self.terrain.passes.upload(self.limit.weights)

    def _weights(self, point: Point) -> Floats:
        return self.terrain.cleaned(self.terrain.passes.download(point.state))

    def _scheme(self, refinement: float) -> Adaptive:
        return Adaptive(refinement, self.lead)

    def _fixed(self, step: float, time: float) -> FixedEuler:
        if not time <= MAX_FIXED_STEPS * step:
            raise ValueError(
                f"this flow needs more than {MAX_FIXED_STEPS:,} fixed steps; "
                "use a larger step, or step=None"
            )
        return FixedEuler(step, self.terrain.time_scale)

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
            if self.entropy and point.time * self.start.probe.fastest * LIGHTEST > 1e-3:
                raise ConvergenceError(
                    "with entropy, time × the largest gap between neighbours' losses must stay "
                    "below about 1e20; cap the losses, or use entropy=0"
                )
            if point.time < _LONG_FLOW * self.lead:
                continue
            gap = self.terrain.passes.l1_distance(point.state, self._uploaded_limit)
            stuck = point.time * self.entropy * self.terrain.layout.mean_degree > _LONGEST_DIFFUSION
            if gap > self.tol / 8 and not stuck:
                continue
            weak = (
                target is not None and chi_square(self.limit.weights, self.terrain.base) <= target
            )
            if gap <= self.tol / 8 and (weak or target is None):
                return replace(self.limit, time=point.time, error=gap)
            if weak:
                return self.limit
            if stuck:
                raise ConvergenceError(
                    "the flow crosses the valleys between its peaks too slowly to be followed "
                    "this far; use a shorter time, a higher ess, or GeometricWasserstein"
                )
        return Run(self._weights(point), point.time, smooth=smooth)
