"""Hold ``tol`` over a whole solve, by repeating it with shorter steps."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from gwsolve.arrays import Floats
from gwsolve.errors import ConvergenceError
from gwsolve.solvers.measures import l1_distance

_MAX_REFINEMENT = 20_000
#: Between the third order of explicit steps and the second order left where an edge changes sides.
_ORDER = 2.4


@dataclass(frozen=True, eq=False)
class Run:
    """One solve, in a terrain's order and units. An ``exact`` one took no steps."""

    weights: Floats
    time: float
    cost: float = 0.0
    error: float = 0.0
    exact: bool = False


def refine(solve: Callable[[float], Run], tol: float) -> Run:
    """Call ``solve(refinement)`` until the last two runs show that the finer is within ``tol``."""
    refinement, ratio = 1.0, 2.0
    coarse = solve(refinement)
    while not coarse.exact:
        refinement *= ratio
        fine = solve(refinement)
        if fine.exact:
            return fine
        change = l1_distance(coarse.weights, fine.weights)
        # Twice what second order implies, and no credit for a ratio above 2.
        error = 2 * change / (min(ratio, 2.0) ** 2 - 1)
        if error + fine.error <= tol:
            return replace(fine, error=error + fine.error)
        # Aim the next run so that its distance from one twice as fine will pass.
        needed = (change / (ratio**_ORDER - 1) / tol) ** (1 / _ORDER)
        if not refinement * needed <= _MAX_REFINEMENT:
            raise ConvergenceError(
                f"tol={tol:g} is out of reach: the error is still about {error:.1g}; raise tol"
            )
        coarse, ratio = fine, min(max(needed, 2.0), 16.0)
    return coarse
