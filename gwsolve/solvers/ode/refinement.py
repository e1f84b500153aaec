"""Hold ``tol`` over a whole solve, by repeating it with shorter steps."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from gwsolve.arguments.arrays import Floats
from gwsolve.errors import ConvergenceError
from gwsolve.numerics.measures import l1_distance

_MAX_REFINEMENT = 20_000
#: Between the third order of explicit steps and the second order left where an edge changes sides.
_ORDER = 2.4
#: On fewer nodes two runs can agree by chance, and caution costs little.
_LARGE = 5000


@dataclass(frozen=True, eq=False)
class Run:
    """One solve, in a terrain's order and units. An ``exact`` one took no steps.

    A ``smooth`` one is at least second order: it had no implicit steps, and no flow's entropy.
    """

    weights: Floats
    time: float
    cost: float = 0.0
    error: float = 0.0
    exact: bool = False
    smooth: bool = False
    refinement: float = 2.0


def refine(solve: Callable[[float], Run], tol: float, size: int, lopsided: bool = False) -> Run:
    """Call ``solve(refinement)`` until the last two runs show that the finer is within ``tol``.

    On a ``lopsided`` problem a few fast nodes set the step, so the longest stable steps may do.
    """
    large = size >= _LARGE
    refinement, ratio = (0.5 if lopsided else 1.0) if large else 1.5, 2.0
    coarse = solve(refinement)
    while not coarse.exact:
        refinement *= ratio
        fine = solve(refinement)
        if fine.exact:
            return fine
        change = l1_distance(coarse.weights, fine.weights)
        error = change * _error_per_change(large and fine.smooth, refinement)
        if error + fine.error <= tol:
            return replace(fine, error=error + fine.error, refinement=refinement)
        # Aim the next run so that its distance from one twice as fine will pass.
        needed = (1.2 * error / (ratio**_ORDER - 1) / tol) ** (1 / _ORDER)
        if not refinement * needed <= _MAX_REFINEMENT:
            raise ConvergenceError(
                f"tol={tol:g} is out of reach: the error is still about {error:.1g}; raise tol"
            )
        coarse, ratio = fine, min(max(needed, 2.0), 16.0)
    return coarse


def _error_per_change(trusted: bool, refinement: float) -> float:
    """Halving the steps leaves a third of the change at second order, and all of it at first."""
    if refinement <= 1:
        return 2.5  # The longest stable steps show no order yet.
    return 0.6 if trusted else 1.5
