"""Minimise a convex function that may have kinks.

This is BFGS with a weak Wolfe line search (Lewis and Overton, 2013). SciPy's line searches ask
for a small slope, which a kink may never have.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.numerics.lbfgs import Secant, inverse_hessian_times

Function = Callable[[Floats], tuple[float, Floats]]

#: Secants kept. A kink takes many to describe, and a model's parameters are few.
_MEMORY = 100
#: So many trials shorten a step at least a millionfold.
_LINE_TRIALS = 20
#: Wolfe's conditions, at their usual values: the share of the promised fall that a step must
#: deliver, and the share of the slope that may remain after it.
_LEAST_FALL, _MOST_SLOPE = 1e-4, 0.9
#: A shortening keeps a share of the bracket within these, and a lengthening multiplies by this.
_LEAST_KEPT, _MOST_KEPT, _GROWTH = 0.1, 0.5, 4
#: A promise below this share of the value is rounding.
_ROUNDING = 1e-15
#: This many steps in a row must promise less than the tolerance.
_PATIENCE = 2


class Iterate(NamedTuple):
    point: Floats
    value: float
    gradient: Floats


class Descent(NamedTuple):
    """``is_stalled``: no step lowered the value, though the slope promised it. A kink can do so."""

    best: Iterate
    n_iter: int
    is_stalled: bool = False


def descend(
    function: Function, start: Floats, tol: float, max_iter: int, floor: float = 0.0
) -> Descent:
    """Until steps promise less than ``tol·|value| + floor``. Best with a Hessian near I."""
    here = Iterate(start, *function(start))
    secants: deque[Secant] = deque(maxlen=_MEMORY)
    calm = 0
    for iteration in range(1, max_iter + 1):
        direction = _direction(secants, here.gradient)
        promise = -float(direction @ here.gradient)
        calm = calm + 1 if promise <= tol * abs(here.value) + floor else 0
        if calm >= _PATIENCE or promise <= _ROUNDING * abs(here.value) + floor:
            return Descent(here, iteration)
        there = _line_search(function, here, direction, promise)
        if there is None:
            return Descent(here, iteration, is_stalled=not calm)
        move, response = there.point - here.point, there.gradient - here.gradient
        if (curvature := float(move @ response)) > 0:
            secants.append(Secant(move, response, curvature))
        here = there
    return Descent(here, max_iter)


def _direction(secants: deque[Secant], gradient: Floats) -> Floats:
    # The flattest curvature seen: a step across a kink says nothing of the other directions.
    scale = max((s.curvature / (s.response @ s.response) for s in secants), default=1.0)
    return -inverse_hessian_times(gradient, secants, lambda vector: scale * vector, np.dot)


def _line_search(
    function: Function, here: Iterate, direction: Floats, promise: float
) -> Iterate | None:
    low, high, length, best = 0.0, np.inf, 1.0, None
    for _ in range(_LINE_TRIALS):
        point = here.point + length * direction
        there = Iterate(point, *function(point))
        excess = there.value - here.value + length * promise
        if not there.value <= here.value - _LEAST_FALL * length * promise:
            # To the least of the parabola through what is known, within limits.
            share = length * promise / (2 * excess) if not low and excess > 0 else _MOST_KEPT
            high, length = length, low + min(max(share, _LEAST_KEPT), _MOST_KEPT) * (length - low)
        elif there.gradient @ direction < -_MOST_SLOPE * promise:
            low, length, best = length, min(_GROWTH * length, (length + high) / 2), there
        else:
            return there
    return best
