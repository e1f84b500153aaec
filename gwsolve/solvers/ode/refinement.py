"""Hold ``tol`` over a whole solve, by repeating it with shorter steps."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from gwsolve.arguments.arrays import Floats
from gwsolve.errors import ConvergenceError
from gwsolve.numerics.measures import l1_distance

#: Shares of ``tol``: for a shortcut, such as stopping near a limit; and for locating a strength.
NEGLIGIBLE, EVENT_SHARE = 1 / 8, 1 / 2

#: Steps this much shorter than the longest would gather more rounding than they remove error.
_MAX_REFINEMENT = 20_000
#: The first refinement of a lopsided, a large and a small problem.
_FIRST_LOPSIDED, _FIRST_LARGE, _FIRST_SMALL = 0.5, 1.0, 1.5
#: From one run to the next, steps shrink by a factor within these, aimed this far inside ``tol``.
_LEAST_RATIO, _MOST_RATIO, _MARGIN = 2.0, 16.0, 1.2
#: The error over the change that halving the steps made. It is a third at second order and 1 at
#: first, here with a margin. The longest stable steps show no order yet.
_SECOND_ORDER_ERROR, _FIRST_ORDER_ERROR, _NO_ORDER_ERROR = 0.6, 1.5, 2.5
#: Between the third order of explicit steps and the second order left where an edge changes sides.
_ORDER = 2.4
#: On fewer nodes two runs can agree by chance, and caution costs little.
_LARGE = 5000


@dataclass(frozen=True, eq=False)
class Run:
    """One solve, in a `ScaledProblem`'s order and units. An ``exact`` one took no steps.

    A ``smooth`` one is at least second order: it had no implicit steps, and no flow's entropy.
    """

    weights: Floats
    time: float
    cost: float = 0.0
    error: float = 0.0
    exact: bool = False
    smooth: bool = False
    refinement: float = 2.0


def _weights_apart(coarse: Run, fine: Run) -> float:
    return l1_distance(coarse.weights, fine.weights)


def refine(
    solve: Callable[[float], Run],
    tol: float,
    size: int,
    *,
    lopsided: bool = False,
    apart: Callable[[Run, Run], float] = _weights_apart,
) -> Run:
    """Call ``solve(refinement)`` until the last two runs show that the finer is within ``tol``.

    On a ``lopsided`` problem a few fast nodes set the step, so the longest stable steps may do.
    """
    large = size >= _LARGE
    refinement = (_FIRST_LOPSIDED if lopsided else _FIRST_LARGE) if large else _FIRST_SMALL
    ratio = _LEAST_RATIO
    coarse = solve(refinement)
    while not coarse.exact:
        refinement *= ratio
        fine = solve(refinement)
        if fine.exact:
            return fine
        error = apart(coarse, fine) * _error_per_change(large and fine.smooth, refinement)
        if error + fine.error <= tol:
            return replace(fine, error=error + fine.error, refinement=refinement)
        # Aim the next run so that its distance from one twice as fine will pass.
        needed = (_MARGIN * error / (ratio**_ORDER - 1) / tol) ** (1 / _ORDER)
        if not refinement * needed <= _MAX_REFINEMENT:
            raise ConvergenceError(
                f"tol={tol:g} is out of reach: the error is still about {error:.1g}; raise tol"
            )
        coarse, ratio = fine, min(max(needed, _LEAST_RATIO), _MOST_RATIO)
    return coarse


def _error_per_change(trusted: bool, refinement: float) -> float:
    if refinement <= 1:
        return _NO_ORDER_ERROR
    return _SECOND_ORDER_ERROR if trusted else _FIRST_ORDER_ERROR
