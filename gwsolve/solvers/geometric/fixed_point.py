"""The worst case with a mild entropy, as the fixed point v = log(p/q) of the sweep for ℓ − β·v.

Anderson's method finds v and the time together, at one sweep an iteration and little else.
It has no safeguard, so it gives up as soon as it stops gaining.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.numerics.measures import inner, l1_distance, log_ratio
from gwsolve.solvers.devices.cpu import Passes
from gwsolve.solvers.geometric.sweep import Sweep
from gwsolve.solvers.ode.refinement import Run
from gwsolve.solvers.terrain import Terrain

#: β·τ·degree up to which the entropy is a mild correction.
MILD = 4.0
_MEMORY, _PATIENCE = 4, 4
#: Iterations take the longest stable steps until the error is below this.
_ROUGH = 0.01
#: A guess at d log(gauge) / d log(time), which the history then corrects.
_GAUGE_SLOPE = 1.5

#: A quantity over its target, which grows with the time.
Gauge = Callable[[Run], float]


class NotMildError(Exception):
    """The iteration is not converging."""


class _Move(NamedTuple):
    """A change in v, and in the logarithm of the time."""

    tilt: Floats
    time: float


class FixedPoint:
    def __init__(
        self, terrain: Terrain, entropy: float, time: float, gauge: Gauge | None, tol: float
    ) -> None:
        self.terrain, self.entropy, self.gauge, self.tol = terrain, entropy, gauge, tol
        self.tilt, self.time = np.zeros(terrain.base.size), time
        self.combine = Passes(terrain.layout).combine
        #: Earlier moves, each with the change that it made to the residual.
        self.history: deque[tuple[_Move, _Move]] = deque(maxlen=_MEMORY)

    def solve(self, refinement: float) -> Run:
        if not self.history:
            self._iterate(refinement / 2, _ROUGH)
        return self._iterate(refinement, self.tol / 4)

    def _iterate(self, refinement: float, allowed: float) -> Run:
        terrain, combine = self.terrain, self.combine
        errors: list[float] = []
        last: tuple[_Move, _Move] | None = None
        while True:
            stiffness = self.entropy * self.time * terrain.layout.mean_degree
            if stiffness > MILD:
                raise NotMildError
            potential = combine(self.time, terrain.height, -self.time * self.entropy, self.tilt)
            sweep = Sweep.starting(terrain.passes, terrain.base, potential, refinement)
            sweep.run_to(1.0)
            run = replace(sweep.result(), time=self.time)
            del sweep, potential
            miss = -math.log(max(self.gauge(run), 1e-300)) if self.gauge else 0.0
            error = l1_distance(run.weights, terrain.softmax(self.tilt))
            gap = combine(1.0, log_ratio(run.weights, terrain.base), -1.0, self.tilt)
            # A drained node's logarithm is unreliable, and one wild step would spoil the history.
            residual = _Move(np.clip(gap, -4.0, 4.0, out=gap), miss)
            if last:
                change = _Move(combine(1.0, residual.tilt, -1.0, last[1].tilt), miss - last[1].time)
                self.history.append((last[0], change))
            errors.append(max(error, abs(miss) / 2))
            if errors[-1] <= allowed:
                return replace(run, error=error)
            if len(errors) > _PATIENCE and errors[-1] > errors[-1 - _PATIENCE] / 3:
                raise NotMildError
            move = self._move(residual, run.weights, 1 / (1 + 0.7 * stiffness))
            self.tilt, self.time = (
                combine(1.0, self.tilt, 1.0, move.tilt),
                self.time * math.exp(move.time),
            )
            last = (move, residual)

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
        shares = np.linalg.lstsq(gram[:, :-1], gram[:, -1], 1e-12)[0]
        for share, (move, change) in zip(shares, self.history, strict=True):
            tilt = combine(1.0, tilt, -share, combine(1.0, move.tilt, damping, change.tilt))
            time -= share * (move.time + change.time / _GAUGE_SLOPE)
        return _Move(tilt, min(max(time, -0.7), 0.7))
