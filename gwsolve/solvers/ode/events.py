"""Integrate until a quantity reaches its target."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from gwsolve.errors import ConvergenceError
from gwsolve.solvers.ode.stepping import Move, Point, Scheme

#: Even bisection would have closed in to rounding by then.
_MAX_OVERSHOOTS = 60
#: A gauge this close to 1 is met, however flat it is in time.
_ROUNDING = 1e-13
#: A gauge that has lost this share of its height has turned down; less may be the steps' error.
_TURNED_DOWN = 0.01

#: A time, and that time divided by the gauge there.
Reading = tuple[float, float]


@dataclass(frozen=True)
class Event:
    """The first time at which ``gauge`` is 1, to a relative ``precision``.

    The gauge starts as ``time / first_guess``. It is modelled as ``time / (a + b·time)``, which
    is exact for the distance covered on a single edge. A ``hint`` is aimed at first.
    """

    gauge: Callable[[Point], float]
    first_guess: float
    precision: float
    hint: float | None = None


def until_event(scheme: Scheme, point: Point, event: Event) -> Iterator[Move]:
    previous: Reading = (0.0, event.first_guess)
    horizon, overshoots = event.hint or event.first_guess, 0
    while overshoots < _MAX_OVERSHOOTS:
        move = scheme.advance(point, horizon)
        time, gauge = move.end.time, event.gauge(move.end)
        reading = (time, time / gauge if gauge else math.inf)
        horizon, previous = _crossing(previous, reading), reading
        miss = abs(gauge - 1)
        if miss <= _ROUNDING or max(miss, abs(horizon / time - 1)) <= event.precision:
            yield move
            return
        if gauge < 1:
            point = move.end
            if event.hint and time < event.hint and not overshoots:
                horizon = event.hint
            horizon = horizon if horizon > time else math.inf
            yield move
        else:
            overshoots += 1
            if not point.time < horizon < time:
                horizon = (point.time + time) / 2
    raise ConvergenceError("the strength could not be located to tol; raise tol")


def has_kept_rising(gauges: dict[float, float]) -> bool:
    """Whether a gauge, read at some times, never turned down."""
    values = [gauges[time] for time in sorted(gauges)]
    heights = accumulate(values, max)
    return all(
        value >= (1 - _TURNED_DOWN) * top for value, top in zip(values, heights, strict=True)
    )


def _crossing(first: Reading, second: Reading) -> float:
    if first[0] == second[0]:
        return second[0]
    slope = (second[1] - first[1]) / (second[0] - first[0])
    return second[0] + (second[1] - second[0]) / (1 - slope) if slope < 1 else math.inf
