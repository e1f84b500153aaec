"""How one step is sized and taken, for the sweep and the flow alike.

Steps are explicit, by the four-stage third-order strong-stability-preserving Runge–Kutta method,
until its stability limit costs more than solving implicitly. From there they are by the two-stage
L-stable SDIRK method. Every step shrinks with ``refinement``, so two runs show their own error.
"""

import bisect
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from gwsolve.arguments.arrays import Floats
from gwsolve.errors import ConvergenceError
from gwsolve.runtime.caching import cached_property
from gwsolve.solvers.devices.cpu import Passes, Probe, Update

#: dt·(largest rate) for an explicit step. Masses stay positive up to 2; it is stable up to 5.
_COURANT = 1.9
#: A step is taken again if its rates grow past this.
_COURANT_LIMIT = 2.4
#: Steps as a fraction of the time gone, which is the scale on which solutions change.
_EXPLICIT_GROWTH = 0.7
_IMPLICIT_GROWTH = 0.35
#: With this, an unrefined first step just passes the time that a short solve is expected to take.
_EXPECTED_REACH = 1.5
#: A step that proved too long is cut by this factor, at most so many times.
_RETRY_FACTOR, _MAX_RETRIES = 0.6, 30
#: A step within this share of a limit is at the limit, but for rounding.
_STEP_ROUNDING = 1e-9
#: A step may be this much longer to reach a stop, which keeps it within `_COURANT_LIMIT`.
_STRETCH = 1.25

SDIRK_DIAGONAL = 1 - math.sqrt(0.5)
SDIRK_REACH = (1 - SDIRK_DIAGONAL) / SDIRK_DIAGONAL


class System(Protocol):
    """An ODE y′ = F(y) on the nodes."""

    passes: Passes
    #: time·(largest rate) beyond which implicit steps are cheaper.
    implicit_from: float

    def probe(self, state: Floats) -> Probe: ...

    def euler(self, state: Floats, dt: float, anchor: Floats, keep: float) -> Update:
        """keep·anchor + (1 − keep)·(y + dt·F(y))."""

    def backward_euler(self, start: Floats, dt: float, guess: Floats) -> Floats | None:
        """The solution of y = start + dt·F(y), or ``None`` where a shorter step is needed."""


@dataclass(eq=False)
class Point:
    system: System
    time: float
    state: Floats

    @cached_property
    def probe(self) -> Probe:
        return self.system.probe(self.state)


class Step(NamedTuple):
    dt: float
    implicit: bool = False


class Move(NamedTuple):
    """A step that was taken. ``stages`` are the states that its adjoint needs, the start first."""

    step: Step
    stages: list[Floats]
    end: Point


class Scheme(Protocol):
    def advance(self, point: Point, horizon: float) -> Move:
        """Take one step, which ends at ``horizon`` or before."""


@dataclass(frozen=True)
class Adaptive:
    """``turnover`` is the time over which a typical node first changes.

    Steps end at the ``stops`` of a like solve where they can, so that the two make like errors.
    """

    refinement: float
    turnover: float
    stops: tuple[float, ...] = ()

    def expecting(self, time: float) -> "Adaptive":
        """For a solve that should end near ``time``, so that refining still shortens its steps."""
        return replace(self, turnover=min(self.turnover, _EXPECTED_REACH * time))

    def advance(self, point: Point, horizon: float) -> Move:
        step = self._plan(point, horizon)
        for _ in range(_MAX_RETRIES):
            if move := take_step(point, step, _COURANT_LIMIT / min(self.refinement, 1.0), horizon):
                return move
            step = step._replace(dt=_RETRY_FACTOR * step.dt)
        raise ConvergenceError("no step is short enough; narrow the range of the edge weights")

    def _plan(self, point: Point, horizon: float) -> Step:
        fastest = point.probe.fastest
        if not math.isfinite(fastest + point.probe.square_rate):
            raise ConvergenceError("the rates overflowed; narrow the range of the edge weights")
        implicit = point.time * fastest > point.system.implicit_from
        if implicit:
            dt = _IMPLICIT_GROWTH * point.time
        else:
            stable = _COURANT / fastest if fastest else math.inf
            dt = min(stable, _EXPLICIT_GROWTH * (point.time + self.turnover), horizon)
        return Step(
            _fitted(self._to_stop(point, dt / self.refinement), horizon - point.time), implicit
        )

    def _to_stop(self, point: Point, dt: float) -> float:
        if not self.stops:
            return dt
        index = bisect.bisect(self.stops, point.time * (1 + _STEP_ROUNDING))
        # The last stop was that solve's end. This one's may lie a little further.
        if index >= len(self.stops) - 1:
            return _STRETCH * dt
        ahead = self.stops[index] - point.time
        return ahead if ahead <= _STRETCH * dt else dt


@dataclass(frozen=True)
class FixedEuler:
    """The paper's Equation 6. ``time_scale`` serves to speak in the caller's units."""

    dt: float
    time_scale: float

    def advance(self, point: Point, horizon: float) -> Move:
        step = Step(_fitted(self.dt, horizon - point.time))
        update = point.system.euler(point.state, step.dt, anchor=point.state, keep=0.0)
        point.system.passes.foresee(state := update.state)
        if step.dt * (fastest := update.fastest) > 1 + _STEP_ROUNDING:
            raise ValueError(
                f"step={self.dt / self.time_scale:.6g} would make a weight negative at time "
                f"{point.time / self.time_scale:.6g}, where the limit is "
                f"{1 / fastest / self.time_scale:.6g}; use a smaller step, or step=None"
            )
        return Move(step, [point.state], Point(point.system, _end(point, step, horizon), state))


def _fitted(dt: float, remaining: float) -> float:
    return remaining if remaining <= dt * (1 + _STEP_ROUNDING) else dt


def _end(point: Point, step: Step, horizon: float) -> float:
    return horizon if step.dt == horizon - point.time else point.time + step.dt


def take_step(
    point: Point, step: Step, courant: float | None = None, horizon: float = math.inf
) -> Move | None:
    """``None`` if the step proved too long. Without a ``courant`` limit no rate is read."""
    system, start, time = point.system, point.state, _end(point, step, horizon)
    if step.implicit:
        dt = SDIRK_DIAGONAL * step.dt
        first = system.backward_euler(start, dt, start)
        if first is None:
            return None
        ahead = system.passes.combine(1 - SDIRK_REACH, start, SDIRK_REACH, first)
        last = system.backward_euler(ahead, dt, first)
        return None if last is None else Move(step, [start, first, last], Point(system, time, last))
    updates: Iterable[Update] = explicit_stages(point, step.dt)
    end, stages = None, []
    if courant and system.passes.is_queued:
        # All that is read before the next step is queued first, and comes back in one copy.
        updates = list(updates)
        end = Point(system, time, updates[-1].state)
        end.probe = system.probe(end.state)
        system.passes.foresee(end.state)
    for update in updates:
        if courant and not step.dt * update.fastest <= courant:
            return None
        stages.append(update.state)
    return Move(step, stages[:-1], end or Point(system, time, stages[-1]))


def explicit_stages(point: Point, dt: float) -> Iterator[Update]:
    """The start, three stages and the end, each with any new rate that it had to check."""
    system, start = point.system, point.state
    yield Update(start, 0.0)
    yield Update(state := system.passes.combine(1.0, start, dt / 2, point.probe.slope), 0.0)
    for keep in (0.0, 2 / 3, 0.0):
        yield (update := system.euler(state, dt / 2, anchor=start if keep else state, keep=keep))
        state = update.state


def until_time(scheme: Scheme, point: Point, end: float) -> Iterator[Move]:
    while point.time < end:
        move = scheme.advance(point, end)
        point = move.end
        yield move
