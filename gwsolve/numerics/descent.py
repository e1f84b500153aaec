"""Minimise a convex function that may have kinks.

This is BFGS with a weak Wolfe line search (Lewis and Overton, 2013). SciPy's line searches ask
for a small slope, which a kink may never have.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats

Function = Callable[[Floats], tuple[float, Floats]]

_MEMORY = 100
_LINE_TRIALS = 20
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
    pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    calm = 0
    for iteration in range(1, max_iter + 1):
        direction = -_inverse_hessian(pairs, here.gradient)
        promise = -float(direction @ here.gradient)
        calm = calm + 1 if promise <= tol * abs(here.value) + floor else 0
        if calm >= _PATIENCE or promise <= 1e-15 * abs(here.value) + floor:
            return Descent(here, iteration)
        there = _line_search(function, here, direction, promise)
        if there is None:
            return Descent(here, iteration, is_stalled=not calm)
        move, response = there.point - here.point, there.gradient - here.gradient
        if (bend := float(move @ response)) > 0:
            pairs.append((move, response, bend))
        here = there
    return Descent(here, max_iter)


def _inverse_hessian(pairs: deque[tuple[Floats, Floats, float]], gradient: Floats) -> Floats:
    vector, shares = gradient.copy(), []
    for move, response, bend in reversed(pairs):
        shares.append(move @ vector / bend)
        vector -= shares[-1] * response
    if pairs:
        # The flattest curvature seen: a step across a kink says nothing of the other directions.
        vector *= max(bend / (response @ response) for _, response, bend in pairs)
    for (move, response, bend), share in zip(pairs, reversed(shares), strict=True):
        vector += (share - response @ vector / bend) * move
    return vector


def _line_search(
    function: Function, here: Iterate, direction: Floats, promise: float
) -> Iterate | None:
    low, high, length, best = 0.0, np.inf, 1.0, None
    for _ in range(_LINE_TRIALS):
        point = here.point + length * direction
        there = Iterate(point, *function(point))
        excess = there.value - here.value + length * promise
        if not there.value <= here.value - 1e-4 * length * promise:
            # To the least of the parabola through what is known, within limits.
            share = length * promise / (2 * excess) if not low and excess > 0 else 0.5
            high, length = length, low + min(max(share, 0.1), 0.5) * (length - low)
        elif there.gradient @ direction < -0.9 * promise:
            low, length, best = length, min(4 * length, (length + high) / 2), there
        else:
            return there
    return best
