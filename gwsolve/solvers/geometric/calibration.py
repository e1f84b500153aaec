"""Find the time at which the sweep's χ² reaches a target, in few backward passes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.numerics.measures import TINY, chi_square, l1_distance
from gwsolve.numerics.roots import Crossing, Trial
from gwsolve.solvers.ode.events import has_kept_rising
from gwsolve.solvers.ode.refinement import EVENT_SHARE, NEGLIGIBLE
from gwsolve.solvers.ode.runs import Run
from gwsolve.solvers.scaled import ScaledProblem

#: Below this d log χ² / d log(time), a small miss in χ² says little about the time.
_FLAT_SLOPE = 0.1
#: In log(time): runs this close give a tangent, and it is followed for this far.
_TANGENT_SPAN, _TANGENT_REACH = 0.1, 0.02
#: A tangent from coarser steps is off by about a tenth, so it may move the weights this many tol.
_MOST_MOVED = 3.0
#: Following a tangent leaves each weight at least this share of itself.
_LEAST_KEPT = 0.25


class Tangent(NamedTuple):
    """The logarithmic derivatives in time of the weights, the cost and χ²."""

    weights: Floats
    cost: float
    chi_square: float

    @classmethod
    def between(cls, first: Run, second: Run, base: Floats) -> "Tangent":
        span = math.log(second.time / first.time)
        weights = second.weights - first.weights
        weights /= (second.weights + first.weights + TINY) * (span / 2)
        growth = chi_square(second.weights, base) / chi_square(first.weights, base)
        return cls(weights, math.log(second.cost / first.cost) / span, math.log(growth) / span)

    def followed(self, run: Run, shift: float, scaled: ScaledProblem) -> Run:
        """The run, ``shift`` later in log(time)."""
        factors = np.maximum(1 + shift * self.weights, _LEAST_KEPT)
        return replace(
            run,
            weights=scaled.layout.rescaled(factors * run.weights, scaled.base),
            time=run.time * math.exp(shift),
            cost=run.cost * math.exp(shift * self.cost),
        )


@dataclass
class Calibration:
    """One search for each refinement, each from the last one's ``time`` and ``slope``.

    Shorter steps move the crossing by little. So the coarse search leaves a tangent, along which
    a finer run is moved to the target. That move shrinks with the steps as their own error does,
    so comparing two runs shows both.
    """

    scaled: ScaledProblem
    target: float
    tol: float
    time: float
    slope: float
    tangent: Tangent | None = None
    #: What the searches have read, by time.
    gauges: dict[float, float] = field(default_factory=dict)

    def gauge(self, run: Run) -> float:
        return chi_square(run.weights, self.scaled.base) / self.target

    def search(
        self, run_to: Callable[[float], Run], refinement: float, expected: Run | None
    ) -> Run | None:
        """The run at the first crossing, or ``None`` if the sweep saturates before any."""
        precision, last = EVENT_SHARE * self.tol / refinement, list[Run]()

        def evaluate(time: float) -> Trial[Run]:
            run = run_to(time)
            self.gauges[time] = gauge = self.gauge(run)
            if last and abs(math.log(time / last[0].time)) <= _TANGENT_SPAN:
                self._learn(last[0], run)
            last[:] = [run]
            if landed := self._landed(run, gauge, precision):
                return Trial(1.0, landed)
            left = run.weights.sum(where=self.scaled.losses < 0)
            return Trial(gauge, run, last=left < NEGLIGIBLE * self.tol)

        if expected:
            # The first run's time is aimed already. Later ones correct what it missed by.
            is_aimed = not self.gauges or self.slope <= _FLAT_SLOPE
            self.time = expected.time / (
                1 if is_aimed else self.gauge(expected) ** (1 / self.slope)
            )
        search = Crossing(evaluate, precision, self.slope, growth=2.0)
        trial = search.find(self.time)
        if trial.last and trial.gauge < 1 - precision:
            return None
        self.time = trial.answer.time
        self.slope = self.tangent.chi_square if self.tangent else search.slope
        return replace(trial.answer, slope=self.slope if has_kept_rising(self.gauges) else 0.0)

    def _learn(self, first: Run, second: Run) -> None:
        self.tangent = None
        if first.time != second.time and min(first.cost, second.cost, self.gauge(first)) > 0:
            tangent = Tangent.between(first, second, self.scaled.base)
            self.tangent = tangent if tangent.chi_square > _FLAT_SLOPE else None

    def _landed(self, run: Run, gauge: float, precision: float) -> Run | None:
        """The run moved to the target along the tangent, if that is near."""
        if self.tangent is None or not gauge:
            return None
        slope = self.tangent.chi_square
        for _ in range(2):
            shift = -math.log(gauge) / slope
            if abs(shift) > _TANGENT_REACH:
                return None
            moved = self.tangent.followed(run, shift, self.scaled)
            miss = math.log(self.gauge(moved))
            if l1_distance(moved.weights, run.weights) > _MOST_MOVED * self.tol:
                return None
            if abs(miss) <= precision * min(slope, 1.0):
                return moved
            if not shift or (slope := (miss - math.log(gauge)) / shift) <= _FLAT_SLOPE:
                return None
        return None
