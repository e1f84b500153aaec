"""The Hamilton–Jacobi sweep dφ/ds = ½ Σ w (φ_j − φ_i)₊², and its adjoint, which moves the mass."""

import bisect
import copy
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels.arcs import ordered
from gwsolve.solvers.devices.cpu import Passes, Probe
from gwsolve.solvers.ode.events import Event, until_event
from gwsolve.solvers.ode.runs import Run
from gwsolve.solvers.ode.stepping import (
    SDIRK_DIAGONAL,
    SDIRK_REACH,
    Adaptive,
    Move,
    Point,
    Step,
    until_time,
)
from gwsolve.solvers.ode.tape import Tape

#: Bounds on `System.implicit_from`. An implicit step is a sequential pass over a heap, worth dozens
#: of explicit ones on a large graph. On a small one, calling either is most of its cost.
_EARLIEST, _LATEST = 20.0, 200.0
#: It grows by this with each neighbour of a node, because a thin graph keeps the heap short.
_PER_NEIGHBOUR = 30.0
#: Beyond this `lopsidedness` a few nodes hold the error, and it falls unevenly with the steps.
_EVEN = 20.0


class Carried(NamedTuple):
    """The ``mass`` after a backward step. Its mean over the step mixes two others, by ``share``."""

    mass: Floats
    first: Floats
    second: Floats
    share: float


class HamiltonJacobi:
    """The sweep's ODE."""

    def __init__(self, passes: Passes, base: Floats) -> None:
        self.passes = passes
        self.base = base
        self.euler = passes.euler_step
        worth = min(2 * math.sqrt(passes.size), _PER_NEIGHBOUR * passes.layout.n_arcs / passes.size)
        self.implicit_from = min(max(worth, _EARLIEST), _LATEST)

    def probe(self, state: Floats) -> Probe:
        return self.passes.hamiltonian(state, self.base)

    def backward_euler(self, start: Floats, dt: float, guess: Floats) -> Floats:
        passes, start = self.passes, self.passes.download(start)
        end = ordered.march(*passes.arcs, start, start, dt=dt, stationary=False)
        return passes.upload(end)

    def adjoint(self, step: Step, stages: list[Floats], mass: Floats) -> Carried:
        """The transpose of one step's derivative, applied to ``mass``."""
        passes = self.passes
        if step.implicit:
            dt = SDIRK_DIAGONAL * step.dt
            middle, end, mass = map(passes.download, (*stages[1:], mass))
            first = carry_uphill(passes, end, mass, dt)
            second = carry_uphill(passes, middle, first, dt)
            first, second = passes.upload(first), passes.upload(second)
            return Carried(
                passes.combine(1 - SDIRK_REACH, first, SDIRK_REACH, second),
                first,
                second,
                SDIRK_DIAGONAL,
            )
        half, transport = step.dt / 2, passes.transport
        # The stages in reverse. The third of them restarts from 2/3 of the step's start.
        last = transport(stages[3], mass, dt=half).state
        after = transport(stages[2], last, dt=half / 3, carry=1 / 3).state
        after = transport(stages[1], after, dt=half).state
        after = transport(stages[0], after, dt=half, anchor=last, keep=2 / 3).state
        return Carried(after, mass, after, 1 / 2)


def carry_uphill(passes: Passes, potential: Floats, mass: Floats, dt: float) -> Floats:
    return ordered.carry_uphill(*passes.arcs, potential, np.argsort(potential), mass, dt)


def eikonal_depth(passes: Passes, is_top: np.ndarray) -> Floats:
    """−A, where A = ½ Σ w (A_i − A_j)₊² and A is 0 on the tops. At long times φ = −A/s."""
    tops = np.where(is_top, 0.0, -np.inf)
    return ordered.march(*passes.arcs, tops, tops, dt=1.0, stationary=True)


def turnover_time(probe: Probe) -> float:
    """The time over which a typical node first changes."""
    return 1 / math.sqrt(probe.square_rate) if probe.square_rate else math.inf


def lopsidedness(probe: Probe) -> float:
    """The largest rate over the typical one."""
    return probe.fastest * turnover_time(probe) if probe.square_rate else 1.0


def cost_at(point: Point) -> float:
    """GW² from the base to the worst case at this time."""
    return 2 * point.time * (point.time * point.probe.energy)


class Sweep:
    """One forward sweep, which can be extended, shortened and run backwards."""

    def __init__(
        self, start: Point, refinement: float, frugal: bool = False, stops: tuple[float, ...] = ()
    ) -> None:
        assert isinstance(start.system, HamiltonJacobi)
        self.system = start.system
        self.point = start
        self.scheme = Adaptive(refinement, turnover_time(start.probe), stops)
        self.tape = Tape(start, frugal)
        self.is_even = lopsidedness(start.probe) <= _EVEN

    @classmethod
    def starting(
        cls,
        passes: Passes,
        base: Floats,
        potential: Floats,
        refinement: float,
        stops: tuple[float, ...] = (),
    ) -> "Sweep":
        """One of an optimiser's many sweeps, which leaves room for the optimiser's vectors."""
        return cls(
            Point(HamiltonJacobi(passes, passes.upload(base)), 0.0, passes.upload(potential)),
            refinement,
            frugal=True,
            stops=stops,
        )

    @property
    def is_smooth(self) -> bool:
        return self.is_even and not any(step.implicit for step in self.tape.steps)

    def to_time(self, time: float) -> Iterator[Point]:
        if self.tape.steps and time != self.point.time:
            # The last step was cut short to land; taking it again keeps the steps few.
            reached = bisect.bisect_right(self.tape.times, time) - 1
            self.point = self.tape.rewind(min(reached, len(self.tape.steps) - 1))
        return self._follow(until_time(self.scheme, self.point, time))

    def to_cost(self, cost: float, precision: float, hint: float | None = None) -> Iterator[Point]:
        """From the start, to where GW² is ``cost``, which is probably near the time ``hint``."""
        guess = math.sqrt(cost) / math.sqrt(2 * self.point.probe.energy)
        self.scheme = self.scheme.expecting(guess)
        event = Event(lambda point: math.sqrt(cost_at(point) / cost), guess, precision, hint)
        return self._follow(until_event(self.scheme, self.point, event))

    def run_to(self, time: float) -> None:
        for _ in self.to_time(time):
            pass

    def branch(self, time: float) -> "Sweep":
        """The sweep to an earlier time. This one stays as it is."""
        twin = copy.copy(self)
        twin.tape = self.tape.copy()
        twin.run_to(time)
        return twin

    def result(self) -> Run:
        passes, mass = self.system.passes, self.system.base
        for mass in self.geodesic():  # noqa: B007
            pass
        weights = passes.download(mass)
        if weights.min() < 0:
            weights = passes.layout.cleaned(weights, passes.download(self.system.base))
        stops = tuple(time / self.point.time for time in self.tape.times[1:])
        return Run(
            weights, self.point.time, cost_at(self.point), smooth=self.is_smooth, stops=stops
        )

    def geodesic(self) -> Iterator[Floats]:
        """The masses from the base to the worst case, after each backward step."""
        mass = self.system.base
        for step, stages in self.tape.backwards():
            mass = self.system.adjoint(step, stages, mass).mass
            yield mass

    def occupancy(self) -> tuple[Floats, Floats]:
        """The worst case, and each node's mass summed over the time that leads to it."""
        passes, mass = self.system.passes, self.system.base
        total, held, span = passes.combine(0.0, mass, 0.0, mass), mass, 0.0
        for step, stages in self.tape.backwards():
            mass, first, second, share = self.system.adjoint(step, stages, mass)
            # An explicit step starts with the masses that the last one ended on.
            for masses, time in ((first, share * step.dt), (second, (1 - share) * step.dt)):
                if masses is not held:
                    total, held, span = passes.combine(1.0, total, span, held), masses, 0.0
                span += time
        return passes.download(mass), passes.download(passes.combine(1.0, total, span, held))

    def waypoints(self, count: int) -> list[Floats]:
        """Sweep from the start to time 1, and return the masses at evenly spaced times."""
        stops = {0}
        for time in np.linspace(0, 1, count)[1:]:
            for _ in self._follow(until_time(self.scheme, self.point, float(time))):
                pass
            stops.add(len(self.tape.steps))
        passes = self.system.passes
        base, clean = passes.download(self.system.base), passes.layout.cleaned
        masses = zip(reversed(range(len(self.tape.steps))), self.geodesic(), strict=True)
        return [
            base,
            *(clean(passes.download(mass), base) for index, mass in masses if index in stops),
        ]

    def _follow(self, moves: Iterator[Move]) -> Iterator[Point]:
        for move in moves:
            self.tape.record(move)
            self.point = move.end
            yield self.point
