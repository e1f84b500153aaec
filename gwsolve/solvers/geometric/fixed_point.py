"""The worst case with a mild entropy, as the fixed point v = log(p/q) of the sweep for ℓ − β·v.

Anderson's method finds v and the time together, at one sweep an iteration and little else.
It has no safeguard, so it gives up as soon as it stops gaining.
"""

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.numerics.measures import inner, l1_distance, log_ratio
from gwsolve.solvers.devices.cpu import Passes
from gwsolve.solvers.geometric.sweep import Sweep
from gwsolve.solvers.ode.refinement import ORDER, RunGauge
from gwsolve.solvers.ode.runs import Run
from gwsolve.solvers.scaled import ScaledProblem

#: β·τ·degree up to which the entropy is a mild correction.
MILD = 4.0
#: Moves remembered; and the iterations within which the error must fall by this factor.
_MEMORY, _PATIENCE, _LEAST_GAIN = 4, 4, 3
#: The iteration takes this share of ``tol``, and the steps the rest. A third run's sweeps are
#: dear, so it takes more. A later start adds up the errors of all, so the others cannot.
_ITERATION_SHARE, _THIRD_SHARE = 1 / 4, 1 / 3
#: The most that one iteration changes log(p/q) and log(time) by, before the history's correction
#: and after it.
_MOST_TILT, _MOST_LOG_TIME = 4.0, 0.7
#: The map's slopes run from 0 to about −β·τ·degree, so steps are damped by this share of that.
_DAMPING = 0.5
#: Directions of the history that are weaker than this, relatively, are rounding.
_RANK_CUTOFF = 1e-12
#: A guess at d log(gauge) / d log(time), which the history then corrects.
_GAUGE_SLOPE = 1.5
#: Below this log(p/q) a sweep's weight is mostly its steps' error.
_DRAINED = -20.0


class NotMildError(Exception):
    """The iteration is not converging."""


class _Move(NamedTuple):
    """A change in v, and in the logarithm of the time."""

    tilt: Floats
    time: float


def tilt_after(run: Run, scaled: ScaledProblem, entropy: float) -> Floats:
    """The v that follows a run on any losses. Its sweep serves as an iteration on these."""
    assert run.potential is not None
    damping = _damping(entropy * run.time * scaled.layout.mean_degree)
    tilt = np.maximum(log_ratio(run.weights, scaled.base), _DRAINED)
    tilt += (1 - damping) * ((scaled.losses - run.potential / run.time) / entropy - tilt)
    return scaled.log_softmax(tilt)[0]


def _damping(stiffness: float) -> float:
    return 1 / (1 + _DAMPING * stiffness)


class FixedPoint:
    def __init__(
        self, scaled: ScaledProblem, entropy: float, time: float, gauge: RunGauge | None, tol: float
    ) -> None:
        self.scaled, self.entropy, self.gauge, self.tol = scaled, entropy, gauge, tol
        self.tilt, self.time = np.zeros(scaled.base.size), time
        #: The refinement, v and time at which the last two solves ended.
        self.ends: deque[tuple[float, Floats, float]] = deque(maxlen=2)
        self.combine = Passes(scaled.layout).combine
        #: Earlier moves, each with the change that it made to the residual.
        self.history: deque[tuple[_Move, _Move]] = deque(maxlen=_MEMORY)

    def solve(self, refinement: float, expected: Run | None) -> Run:
        share = _THIRD_SHARE if len(self.ends) > 1 else _ITERATION_SHARE
        if expected:
            self.tilt = tilt_after(expected, self.scaled, self.entropy)
            self.time = expected.time if self.gauge else self.time
        elif len(self.ends) > 1:
            self._extrapolate(refinement)
        run = self._iterate(refinement, share * self.tol, expected.stops if expected else ())
        self.ends.append((refinement, self.tilt, self.time))
        return run

    def _extrapolate(self, refinement: float) -> None:
        """Shorter steps will move the answer further the way that they last did (Richardson)."""
        (coarse, tilt, time), fine = self.ends.popleft(), self.ends[0][0]
        share = (1 - (fine / refinement) ** ORDER) / ((fine / coarse) ** ORDER - 1)
        self.tilt = self.combine(1 + share, self.tilt, -share, tilt)
        self.time *= (self.time / time) ** share

    def _iterate(self, refinement: float, allowed: float, stops: tuple[float, ...]) -> Run:
        scaled, combine = self.scaled, self.combine
        errors: list[float] = []
        last: tuple[_Move, _Move] | None = None
        while True:
            stiffness = self.entropy * self.time * scaled.layout.mean_degree
            if stiffness > MILD:
                raise NotMildError
            potential = combine(self.time, scaled.losses, -self.time * self.entropy, self.tilt)
            sweep = Sweep.starting(scaled.passes, scaled.base, potential, refinement, stops)
            sweep.run_to(1.0)
            run = replace(sweep.result(), time=self.time, potential=potential)
            del sweep, potential
            miss = -math.log(max(self.gauge(run), 1e-300)) if self.gauge else 0.0
            error = l1_distance(run.weights, scaled.softmax(self.tilt))
            gap = combine(1.0, log_ratio(run.weights, scaled.base), -1.0, self.tilt)
            # A drained node's logarithm is unreliable, and one wild step would spoil the history.
            residual = _Move(np.clip(gap, -_MOST_TILT, _MOST_TILT, out=gap), miss)
            if last:
                change = _Move(combine(1.0, residual.tilt, -1.0, last[1].tilt), miss - last[1].time)
                self.history.append((last[0], change))
            errors.append(max(error, abs(miss) / 2))
            if errors[-1] <= allowed:
                return replace(run, error=error)
            if len(errors) > _PATIENCE and errors[-1] > errors[-1 - _PATIENCE] / _LEAST_GAIN:
                raise NotMildError
            move = self._move(residual, run.weights, _damping(stiffness))
            self.tilt = combine(1.0, self.tilt, 1.0, move.tilt)
            self.time *= math.exp(move.time)
            last = (move, residual)
            del run

    def _move(self, residual: _Move, weights: Floats, damping: float) -> _Move:
        """Cancel what the history can of the residual, and take a damped step on the rest."""
        combine = self.combine
        tilt, time = damping * residual.tilt, residual.time / _GAUGE_SLOPE
        columns = [change for _, change in self.history] + [residual]
        gram = np.array(
            [
                [inner(weighted, other.tilt) + column.time * other.time for other in columns]
                for column in columns[:-1]
                for weighted in [weights * column.tilt]
            ]
        ).reshape(-1, len(columns))
        shares = np.linalg.lstsq(gram[:, :-1], gram[:, -1], rcond=_RANK_CUTOFF)[0]
        for share, (move, change) in zip(shares, self.history, strict=True):
            tilt = combine(1.0, tilt, -share, combine(1.0, move.tilt, damping, change.tilt))
            time -= share * (move.time + change.time / _GAUGE_SLOPE)
        return _Move(tilt, min(max(time, -_MOST_LOG_TIME), _MOST_LOG_TIME))
