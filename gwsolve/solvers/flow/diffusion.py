"""The flow with entropy, which is stiff wherever a light node sits beside a heavy one."""

import math
from dataclasses import dataclass

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.errors import ConvergenceError
from gwsolve.solvers.devices.cpu import Probe, Update
from gwsolve.solvers.flow.implicit import StageSolver
from gwsolve.solvers.ode.stepping import SDIRK_DIAGONAL, SDIRK_REACH, Adaptive, Move, Point, Step
from gwsolve.solvers.scaled import ScaledProblem

#: An implicit step is this fraction of the *age*: the time gone, plus a head start. That is at
#: most so many turnover times, which makes a first step as long as an explicit one.
_GROWTH, _HEAD_START = 0.25, 3.0
#: It is also at most this over the largest rate, so that the first step is explicit. Runs that
#: leap over the fastest change can agree by chance.
_FASTEST_HEAD_START = 20.0
#: dt·(largest rate) beyond which an implicit step is cheaper. It costs about three explicit ones.
_IMPLICIT_FROM = 6.0
#: A guess at how many times later that is where only the explicit steps run on a GPU.
_GPU_ADVANTAGE = 20.0
#: The share of ``tol`` that one unrefined stage may leave. It falls faster than the steps' number
#: grows, so refining shows their sum.
_STAGE_SHARE = 0.02
#: A trend changes no log mass by more, because light nodes change course abruptly.
_MOST_PREDICTED = 2.0
#: A step that proved too long is cut by this factor, at most so many times.
_RETRY_FACTOR, _MAX_RETRIES = 0.6, 30


class Diffusion:
    """ξ = ℓ − β·log(p/q)."""

    #: `DiffusionSteps` decides that itself.
    implicit_from = math.inf

    def __init__(self, scaled: ScaledProblem, entropy: float, tol: float) -> None:
        self.passes, self.entropy, self.tol = scaled.passes, entropy, tol
        self.losses, self.base = scaled.uploaded
        self.solver = StageSolver(scaled, entropy, tol)

    def probe(self, state: Floats) -> Probe:
        potential = self.passes.potential(self.losses, state, self.base, self.entropy)
        return self.passes.diffusion(potential, state, self.base, self.entropy)

    def euler(self, state: Floats, dt: float, anchor: Floats, keep: float) -> Update:
        return self.passes.diffusion_step(
            self.losses, state, self.base, self.entropy, dt, anchor, keep
        )

    def backward_euler(
        self, start: Floats, dt: float, guess: Floats, refinement: float = 1.0
    ) -> Floats | None:
        passes, allowed = self.passes, _STAGE_SHARE * self.tol / refinement**2
        mass = self.solver.solve(passes.download(start), dt, passes.download(guess), allowed)
        return None if mass is None else passes.upload(mass)

    def log_change(self, before: Floats, after: Floats) -> Floats:
        download = self.passes.download
        return np.log(download(after) / np.maximum(download(before), self.solver.floor))

    def predicted(self, mass: Floats, log_change: Floats | float) -> Floats:
        factor = np.exp(np.clip(log_change, -_MOST_PREDICTED, _MOST_PREDICTED))
        return self.passes.upload(self.passes.download(mass) * factor)


@dataclass(eq=False)
class StiffPoint(Point):
    """The end of an implicit step, whose trends predict the next step's stages.

    They are changes of log p for each unit of log(age): over the first stage, and by how much
    the second stage departed from a straight line.
    """

    slope: Floats
    bend: Floats


@dataclass(frozen=True)
class DiffusionSteps(Adaptive):
    """Explicit steps until they are too short, and from there SDIRK steps from predicted stages."""

    #: The largest rate at the start.
    first_rate: float = 0.0

    @property
    def head_start(self) -> float:
        resolved = _FASTEST_HEAD_START / self.first_rate if self.first_rate else math.inf
        return min(_HEAD_START * self.turnover, resolved)

    def advance(self, point: Point, horizon: float) -> Move:
        age = point.time + self.head_start
        dt = min(_GROWTH * age, horizon)
        if not isinstance(point, StiffPoint):
            threshold = _IMPLICIT_FROM * (_GPU_ADVANTAGE if point.system.passes.is_queued else 1.0)
            # The explicit scheme also reports rates that overflowed.
            if not threshold < dt * point.probe.fastest < math.inf:
                return super().advance(point, horizon)
        time = min(point.time + dt / self.refinement, horizon)
        for _ in range(_MAX_RETRIES):
            if move := self._implicit_step(point, time, age):
                return move
            time = point.time + _RETRY_FACTOR * (time - point.time)
        raise ConvergenceError("no step is short enough; narrow the range of the edge weights")

    def _implicit_step(self, point: Point, time: float, age: float) -> Move | None:
        system, start, dt = point.system, point.state, time - point.time
        assert isinstance(system, Diffusion)
        span = math.log1p(dt / age)
        slope, bend = (point.slope, point.bend) if isinstance(point, StiffPoint) else (0.0, 0.0)
        guess = system.predicted(start, span * slope)
        first = system.backward_euler(start, SDIRK_DIAGONAL * dt, guess, self.refinement)
        if first is None:
            return None
        change = system.log_change(start, first)
        guess = system.predicted(first, SDIRK_REACH * change + span * bend)
        ahead = system.passes.combine(1 - SDIRK_REACH, start, SDIRK_REACH, first)
        last = system.backward_euler(ahead, SDIRK_DIAGONAL * dt, guess, self.refinement)
        if last is None:
            return None
        departure = system.log_change(first, last) - SDIRK_REACH * change
        end = StiffPoint(system, time, last, change / span, departure / span)
        return Move(Step(dt, implicit=True), [start, first, last], end)
