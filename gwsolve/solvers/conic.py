"""Solve a rule's definition as a conic program, with cvxpy and Clarabel."""

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats
from gwsolve.arguments.partitions import Partition
from gwsolve.errors import ConvergenceError
from gwsolve.problem import Problem, Solution

#: Larger programs take Clarabel minutes, where the fast path takes milliseconds.
MAX_SAMPLES = 20_000
MAX_ARCS = 8_000
#: Arcs times time slices, which sets the size of the factorisation.
_MAX_CONES = 300_000
_MAX_SLICES = 1024
#: A multiplier below this, on losses of unit range, does not steer the solver.
_SLACK = 1e-6
#: A larger radius is badly scaled, and probably does not bind.
_HUGE_RADIUS = 100.0
#: On losses of unit range, Clarabel cannot tell a smaller penalty, or loss of gain, from none.
_UNRESOLVED = 1e-9
#: A divergence within this share of the radius is on the ball's boundary.
_ON_BOUNDARY = 1e-4
#: A weight below this share of the mean is empty, for an interior-point method.
_DRAINED = 1e-6
#: Tried in turn. Clarabel can stall where exponential and quadratic cones meet.
_SETTINGS: tuple[dict[str, Any], ...] = tuple(
    {"tol_gap_abs": gap, "tol_gap_rel": gap, "tol_feas": gap, "max_step_fraction": fraction}
    for gap, fraction in ((1e-10, 0.99), (1e-10, 0.8), (1e-8, 0.99), (1e-8, 0.8), (1e-7, 0.6))
)


class ConicForm(NamedTuple):
    """A rule in cvxpy's terms, beyond the weights being a distribution.

    Attributes
    ----------
    constraints
        On the weights and any further variables.
    divergence
        A convex expression, which the radius bounds or the penalty multiplies.
    regulariser
        A convex expression, in the units of the losses, that is subtracted from the risk.
    """

    constraints: list[Any]
    divergence: Any = 0.0
    regulariser: Any = 0.0


@dataclass(frozen=True)
class Definition:
    """``form(weights, slices)``, with the radius or the penalty on its divergence, if any."""

    form: Callable[[Any, int], ConicForm]
    radius: float | None = None
    penalty: float | None = None
    is_sliced: bool = False


def require_small(problem: Problem) -> None:
    arcs = 2 * problem.graph.n_edges if problem.graph else 0
    if problem.base.size > MAX_SAMPLES or arcs > MAX_ARCS:
        raise ValueError(
            f"cvxpy takes at most {MAX_SAMPLES:,} samples and {MAX_ARCS // 2:,} edges, but this "
            f"problem has {problem.base.size:,} and {arcs // 2:,}; use the fast path, "
            "reweight(..., solver='auto')"
        )


def keeps_mass(mass: Any, problem: Problem) -> Any:
    """The constraint that n·p has the base's total, in each stratum if there are any."""
    import cvxpy as cp

    size, strata = problem.base.size, problem.strata
    if strata is None:
        return cp.sum(mass) == size
    return membership(strata, np.ones(size)) @ mass == size * strata.masses


def membership(parts: Partition, values: Floats) -> sparse.csc_array:
    """A part-by-row matrix with each row's value in its part."""
    return sparse.csc_array((values, parts.codes, np.arange(values.size + 1)))


def run(objective: Any, constraints: list[Any]) -> None:
    """Solve to optimality, or raise."""
    import cvxpy as cp

    program, status = cp.Problem(objective, constraints), "failed"
    for settings in _SETTINGS:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                program.solve(cp.CLARABEL, warm_start=False, **settings, **_nearly(settings))
        except cp.SolverError:
            continue
        if (status := program.status) in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
            return
    raise ConvergenceError(
        f"cvxpy cannot resolve this problem: Clarabel ended with status {status!r}, which for a "
        "built-in rule means that its numbers span too wide a range; use solver='auto'"
    )


def _nearly(settings: dict[str, Any]) -> dict[str, float]:
    """Clarabel's "almost solved" is accepted only at its usual full accuracy, or close to it."""
    names = ("tol_gap_abs", "tol_gap_rel", "tol_feas")
    return {f"reduced_{name}": max(settings[name], 1e-8) for name in names}


def solve_definition(definition: Definition, problem: Problem) -> Solution:
    if not definition.is_sliced:
        return _solve(definition, problem, 1)
    arcs = 2 * problem.graph.n_edges if problem.graph else 1
    slices, best = 4, None
    coarse = _solve(definition, problem, slices)
    while (slices := 2 * slices) <= _MAX_SLICES and slices * arcs <= _MAX_CONES:
        fine = _solve(definition, problem, slices)
        best, previous = _extrapolated(coarse, fine), best
        error = np.abs(fine.weights - coarse.weights).sum()
        if previous:
            error = min(error, np.abs(best.weights - previous.weights).sum())
        if _is_drained(fine):
            # The weights can settle while the cost has not, and the ball may yet turn out to bind.
            error = max(error, (1 - (coarse.divergence or 0.0) / (fine.divergence or 1.0)) ** 2)
        if error <= problem.tol:
            return replace(best, error=float(error))
        coarse = fine
    raise ConvergenceError(
        f"{slices // 2} time slices do not reach tol={problem.tol:g}; "
        "raise tol, or use solver='auto'"
    )


def _is_drained(solution: Solution) -> bool:
    return bool(solution.weights.min() < _DRAINED / solution.weights.size)


def _extrapolated(coarse: Solution, fine: Solution) -> Solution:
    """Midpoint slices are second order, so a third of the last change is still to come.

    The cost of draining a node is first order, so there all of it is.
    """

    def limit(field: str, share: float = 1 / 3) -> Any:
        last = getattr(fine, field)
        return np.maximum(last + share * (last - getattr(coarse, field)), 0.0)

    weights = limit("weights")
    return Solution(
        weights / weights.sum(),
        float(limit("divergence", 1.0 if _is_drained(fine) else 1 / 3)),
        float(limit("penalty")),
        regulariser=float(limit("regulariser")),
    )


def _solve(definition: Definition, problem: Problem, slices: int) -> Solution:
    import cvxpy as cp

    # Masses and the objective are near 1 a sample, which keeps the solver's tolerances meaningful.
    size, loss_range = problem.base.size, problem.loss_range
    mass = cp.Variable(size, nonneg=True)
    form = definition.form(mass / size, slices)
    divergence, regulariser = (cp.Constant(0.0) + term for term in form[1:])
    constraints = [keeps_mass(mass, problem), *form.constraints]
    gain = problem.unit_losses @ mass - (size / loss_range) * regulariser

    def solution(penalty: float | None) -> Solution:
        weights = np.maximum(np.asarray(mass.value), 0.0)
        spent = None if penalty is None else max(float(divergence.value), 0.0)
        return Solution(
            weights / weights.sum(), spent, penalty, regulariser=float(regulariser.value)
        )

    def cheapest_maximiser() -> Solution:
        run(cp.Maximize(gain), constraints)
        run(cp.Minimize(size * divergence), [*constraints, gain >= gain.value - _UNRESOLVED * size])
        return solution(0.0)

    radius, penalty = definition.radius, definition.penalty
    if radius is None and penalty is None:
        run(cp.Maximize(gain), constraints)
        return solution(None)
    if penalty is not None:
        if penalty / loss_range < _UNRESOLVED:
            return replace(cheapest_maximiser(), penalty=penalty)
        run(cp.Maximize(gain - size * penalty / loss_range * divergence), constraints)
        return solution(penalty)
    assert radius is not None
    if radius > _HUGE_RADIUS:
        # The maximisers' own divergence may be too large to compute, and then the ball binds.
        with suppress(*([ConvergenceError] if radius < math.inf else [])):
            if ((free := cheapest_maximiser()).divergence or 0.0) <= radius:
                return free
    scale = max(radius / _HUGE_RADIUS, 1.0)
    ball = size / scale * divergence <= size / scale * radius
    run(cp.Maximize(gain), [*constraints, ball])
    found = solution(float(np.squeeze(ball.dual_value)) * loss_range / scale)
    is_slack = (found.penalty or 0.0) * radius < _SLACK * loss_range
    if is_slack and not math.isclose(found.divergence or 0.0, radius, rel_tol=_ON_BOUNDARY):
        # A tiny ball that binds looks the same, and then the maximisers lie outside it.
        free = cheapest_maximiser()
        return free if (free.divergence or 0.0) <= radius + _UNRESOLVED else found
    return found
