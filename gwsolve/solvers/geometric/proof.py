"""Proven bounds on the worst case's objective. They hold for any steps, and close as their square.

From above, the dual value of a curve that climbs at least as fast as the sweep. From below, the
objective at the end of a path whose cost is known.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels.arcs import ordered
from gwsolve.kernels.arcs.action import action
from gwsolve.kernels.threads import over_chunks
from gwsolve.numerics.measures import inner
from gwsolve.solvers.devices.cpu import Passes
from gwsolve.solvers.geometric.exact import ExactWorstCase
from gwsolve.solvers.geometric.marginals import EntropicMarginal
from gwsolve.solvers.geometric.sweep import HamiltonJacobi, Sweep, carry_uphill
from gwsolve.solvers.ode.stepping import Point, Step, take_step
from gwsolve.solvers.scaled import ScaledProblem

#: The bracket's width over the gain is tol to this power, which is just under 2e-3 by default. With
#: a power of 1 the steps would outgrow those of the solve, whose order is higher.
_WIDTH_POWER = 0.9
#: The longest steps that keep a path's masses positive.
_FIRST_REFINEMENT = 2.0
#: From this refinement on, a sweep is accurate enough to guide two of a path's steps with each.
_SHARED_REFINEMENT = 2.0
#: Each try aims at this share of the width, with steps shorter by a factor within these.
_AIM, _LEAST_RATIO, _MOST_RATIO = 0.8, 1.3, 16.0
#: Shorter steps that leave this share of the width show that the solve, or rounding, limits it.
_STALLED, _MAX_TRIES = 0.9, 6
#: A step's end is raised node by node until lifting all nodes costs this share of the width.
_LIFT_SHARE, _MAX_RAISES = 0.1, 12
#: A path that ends short of the radius goes on for this many times the time that it seems to need.
_EXTENSION = 1.5
#: The rounding of sums over nodes and steps, relative to their terms.
_ROUNDING = 1e-13


class Reached(NamedTuple):
    """A distribution, and a cost at which it can be reached."""

    weights: Floats
    cost: float


@dataclass(frozen=True, eq=False)
class Proof:
    """For ``⟨ℓ, p⟩ − entropy·KL − price·GW²`` with ``GW² ≤ radius``, in scaled units."""

    scaled: ScaledProblem
    entropy: float
    radius: float
    price: float

    def gains(
        self, time: float, potential: Floats | None, tol: float, *, may_saturate: bool
    ) -> tuple[float, float]:
        """Bounds on the objective less the mean. The arguments decide only how close they are."""
        scaled, width = self.scaled, tol**_WIDTH_POWER
        mean = inner(scaled.base, scaled.losses)
        upper = self._conjugate(np.zeros(scaled.base.size), time=1.0)
        lower = upper if self.radius == math.inf and not self.price else mean
        if may_saturate and lower < upper:
            limit = ExactWorstCase(scaled, tol).saturated
            lower = self._best([Reached(limit.weights, limit.cost * (1 + _ROUNDING))])
        if potential is None and time < math.inf:
            potential = time * scaled.losses
        refinement, gap = _FIRST_REFINEMENT, math.inf
        rounding = _ROUNDING * (self.entropy - mean)
        for attempt in range(_MAX_TRIES):
            allowed = width * (lower - mean) + rounding
            if potential is None or upper - lower <= allowed or upper - lower > _STALLED * gap:
                break
            if attempt:
                gap = upper - lower
                ratio = math.sqrt(gap / (_AIM * (width * (upper - mean) + rounding)))
                refinement *= min(max(ratio, _LEAST_RATIO), _MOST_RATIO)
            below, above = self._swept(time, potential, refinement, width)
            lower, upper = max(lower, below), min(upper, above)
        # A vast entropy rounds everything else away, and leaves Hoeffding's lemma.
        most = float(scaled.losses.min()) ** 2 / 8 / self.entropy if self.entropy else math.inf
        return max(lower - mean - rounding, 0.0), min(upper - mean + rounding, most)

    def _swept(
        self, time: float, potential: Floats, refinement: float, width: float
    ) -> tuple[float, float]:
        scaled = self.scaled
        start = Point(HamiltonJacobi(scaled.passes, scaled.base), 0.0, potential)
        # A path's objective is stationary in its potentials, so the sweep may take longer steps.
        pieces = 2 if refinement >= 2 * _SHARED_REFINEMENT else 1
        sweep = Sweep(start, refinement / pieces)
        sweep.run_to(1.0)
        lower = self._best(_path_to(self.radius, sweep, potential, pieces))
        steps = [_split(step, pieces) for step in sweep.tape.steps for _ in range(pieces)]
        del sweep
        if time == math.inf:
            return lower, math.inf
        level = _level_above(start, steps, _LIFT_SHARE * width)
        budget = 0.0 if self.price else self.radius / 2
        return lower, self._conjugate(potential, time) + (level + budget) / time

    def _conjugate(self, potential: Floats, time: float) -> float:
        """The largest ⟨ℓ − potential/time, p⟩ − entropy·KL, where components keep their mass."""
        scaled = self.scaled
        if self.entropy:
            return EntropicMarginal(scaled, self.entropy, time).at(potential)[0] / time
        tops = scaled.layout.component_maxima(scaled.losses - potential / time)
        return float((scaled.base * tops).sum())

    def _best(self, ends: Sequence[Reached]) -> float:
        """The best objective among ends of rising cost and, because GW² is convex, a mixture."""
        scaled = self.scaled
        within = [Reached(scaled.base, 0.0), *(end for end in ends if end.cost <= self.radius)]
        near, far = within[-1], ends[-1]
        if self.radius < far.cost < math.inf:
            share = (self.radius - near.cost) / (far.cost - near.cost)
            mixed = scaled.passes.combine(1 - share, near.weights, share, far.weights)
            within.append(Reached(mixed, self.radius))
        return max(
            inner(scaled.losses, weights)
            - scaled.entropy_charge(weights, self.entropy)
            - (self.price * cost if self.price else 0.0)
            for weights, cost in within
        )


def _split(step: Step, pieces: int) -> Step:
    return step._replace(dt=step.dt / pieces)


def _potentials(sweep: Sweep, pieces: int) -> Iterator[tuple[Floats, Step]]:
    """Each step, whole or in two pieces, last first, with the potential at its middle."""
    combine, end = sweep.system.passes.combine, sweep.point.state
    for step, stages in sweep.tape.backwards():
        middle = combine(0.5, stages[0], 0.5, end) if step.implicit else stages[3]
        if pieces == 1:
            yield middle, step
        else:
            for outer in (end, stages[0]):
                yield combine(0.5, middle, 0.5, outer), _split(step, pieces)
        end = stages[0]


def _path_to(radius: float, sweep: Sweep, potential: Floats, pieces: int) -> list[Reached]:
    """Move the base up the sweep's potentials, from the last to the first, which is ``potential``.

    The cost misses the radius by the steps' error. So the path stops early or goes on a little,
    and its last two points are given.
    """
    passes = sweep.system.passes
    ends, time, energy = [Reached(sweep.system.base, 0.0)], 0.0, 0.0

    def advance(midway: Floats, step: Step) -> None:
        nonlocal time, energy
        before = ends[-1].weights
        moving, after = _carried(passes, midway, before, step)
        parts = over_chunks(action, passes.size, *passes.arcs, midway, moving, before, after)
        time, energy = time + step.dt, energy + step.dt * sum(parts)
        # Run in unit time instead, a path's energy is that many times as much.
        ends[:] = ends[-1], Reached(after, time * energy)

    for midway, step in _potentials(sweep, pieces):
        advance(midway, step)
        if ends[-1].cost > radius:
            return ends
    if radius < math.inf and ends[-1].cost:
        advance(potential, Step(min(_EXTENSION * (math.sqrt(radius / ends[-1].cost) - 1), 1.0)))
    return ends


def _carried(passes: Passes, potential: Floats, mass: Floats, step: Step) -> tuple[Floats, Floats]:
    """The masses that set a step's fluxes, and those after it. Neither is negative."""
    if not step.implicit:
        moving = passes.transport(potential, mass, dt=step.dt / 2).state
        after = passes.transport(potential, moving, dt=step.dt, carry=0.0, anchor=mass, keep=1.0)
        if min(moving.min(), after.state.min()) >= 0:
            return moving, after.state
    moving = carry_uphill(passes, potential, mass, step.dt)
    return moving, moving


def _level_above(start: Point, steps: Sequence[Step], slack: float) -> float:
    """⟨q, φ̄⟩ at the end of a curve with dφ̄/ds ≥ H(φ̄), which therefore stays above the sweep."""
    point, lifted = start, 0.0
    for step in steps:
        point, lift = _step_above(point, step, slack * step.dt * point.probe.energy)
        lifted += lift
    return point.probe.level + lifted


def _step_above(point: Point, step: Step, allowed: float) -> tuple[Point, float]:
    """A quadratic Bézier curve c₀, c₁, c₂: its end, and a constant that must be added to that.

    H is convex, so it is enough that c₁ ≥ c₀ + h·H(c₀)/2, c₂ ≥ c₀ + h·H(c₁) and
    c₂ ≥ c₁ + h·H(c₂)/2. H ignores a constant, so one makes up the last shortfall exactly.
    """
    system, first, dt = point.system, point.state, step.dt
    passes = system.passes
    middle = passes.combine(1.0, first, dt / 2, point.probe.slope)
    if step.implicit:
        # A stiff node must keep up with its neighbours, or H(c₁) would throw it far past them.
        ahead = take_step(point, step)
        assert ahead is not None, "the sweep's implicit steps always succeed"
        behind = passes.combine(1.0, first, -dt / 2, ahead.end.probe.slope)
        middle = ordered.march(*passes.arcs, behind, middle, dt=dt, stationary=False)
    last = passes.combine(1.0, first, dt, system.probe(middle).slope)
    if step.implicit:
        last = ordered.march(*passes.arcs, middle, np.maximum(last, middle), dt / 2, False)
    for _ in range(_MAX_RAISES):
        end = Point(system, point.time + dt, last)
        needed = passes.combine(1.0, middle, dt / 2, end.probe.slope)
        shortfall = float((needed - last).max())
        if shortfall <= allowed or step.implicit:
            break
        last = np.maximum(last, needed, out=needed)
    return end, max(shortfall, 0.0)
