"""The entry point, and its result."""

import math
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gwsolve.arguments.alignment import require_aligned
from gwsolve.arguments.arrays import (
    Floats,
    as_floats,
    as_vector,
    require_choice,
)
from gwsolve.errors import ConvergenceError
from gwsolve.numerics.measures import chi_square, inner
from gwsolve.problem import Problem, Solution
from gwsolve.rules.base import Rule, no_proof
from gwsolve.rules.compiled import plain_call_of
from gwsolve.runtime.caching import cached_property
from gwsolve.samples import Samples
from gwsolve.solvers.conic import require_small

#: Mass that crosses between strata beyond this is no solver's rounding, even cvxpy's.
_HELD = 1e-5
SOLVERS = ("auto", "cvxpy")


@dataclass(frozen=True, eq=False)
class Reweighting:
    """The result of `reweight`.

    Attributes
    ----------
    weights
        One a sample, in the input's order; non-negative and summing to 1.
    risk
        ``⟨losses, weights⟩``.
    objective
        The value that was maximised. For a ball its gradient in the losses is ``weights``.
    divergence
        The distance from the base weights, in the units of ``radius``, where the rule has one.
    penalty
        The radius's multiplier, likewise; 0 where the radius does not bind.
    rule
        The rule, with ``ess`` replaced by the strength that was found.
    ess
        The effective sample size as a fraction: ``1 / Σ p²/q``, which is ``1 / (1 + χ²)``. Mass p
        on a sample of zero base weight adds ``m·p²`` to that χ², where m samples have weight.
    error
        The solver's estimate of the L1 error of the weights.
    threshold
        For `CVaR`, the loss at which the tail begins: the value at risk.
    bounds
        With ``certify=True``, a proven ``(lower, upper)`` for the true objective.
    """

    weights: Floats = field(repr=False)
    risk: float
    objective: float
    divergence: float | None
    penalty: float | None
    rule: Rule
    ess: float
    error: float
    threshold: float | None = None
    bounds: tuple[float, float] | None = None
    _resume: Any = field(default=None, repr=False)
    _plan: Any = field(default=None, repr=False)

    @cached_property
    def plan(self) -> Any:
        """With ``cost=``, a SciPy CSR array of the mass that each row sends to each column.

        Its rows sum to the base weights, and its columns to ``weights``. Otherwise ``None``.
        """
        return self._plan() if callable(self._plan) else self._plan

    @property
    def sample_weight(self) -> Floats:
        """``n·weights``, the scale that scikit-learn's regularisers expect."""
        return self.weights.size * self.weights


def reweight(
    losses: Any,
    rule: Rule,
    *,
    graph: Any = None,
    cost: Any = None,
    base_weights: Any = None,
    groups: Any = None,
    hold: Any = None,
    start: Reweighting | None = None,
    certify: bool = False,
    solver: str = "auto",
    tol: float = 1e-3,
    device: str = "cpu",
) -> Reweighting:
    """Reweight samples by their losses.

    Parameters
    ----------
    losses
        One real number a sample.
    rule
        For example ``GeometricWasserstein(ess=0.5)``, ``KL(radius=0.1)`` or ``Huber()``.
    graph
        A `Graph`, or anything that it accepts. Rules that need none ignore it.
    cost
        For `Wasserstein` and `Sinkhorn`, in place of ``graph``: a `PointCloud`, or an n × n matrix
        of what it costs to move a unit of mass from each row to each column. It may be asymmetric.
        A 0 is free. A move is forbidden by ``inf``, or where a sparse matrix stores nothing.
    base_weights
        Non-negative, at any scale; uniform by default. A zero leaves its sample out, except that
        `Wasserstein` with a ``cost`` may move mass to it.
    groups
        A label a sample, or several columns of them. Weight moves only between groups, and the
        rule acts on their mean losses. For rules that need no graph.
    hold
        Labels likewise. Each stratum keeps its base mass, under one shared budget. With a graph or
        a cost, no mass moves between strata. With ``groups``, weight moves between the groups
        within each stratum.
    start
        An earlier result on the same samples. It changes the time taken, and the answer only
        within ``tol``.
    certify
        Also prove ``result.bounds``. For every ball and `CVaR`.
    solver
        ``"auto"`` is the fast path. ``"cvxpy"`` solves the rule's definition, on small problems.
    tol
        The L1 error allowed in the weights. Closed forms are exact whatever it is.
    device
        ``"cpu"``, or ``"cuda"`` to run the sweep and the flow on a GPU.

    Raises
    ------
    ConvergenceError
        If ``tol`` cannot be reached.

    Examples
    --------
    >>> from gwsolve import ChiSquare
    >>> result = reweight([0.0, 1.0], ChiSquare(ess=0.8))
    >>> result.weights.round(3), round(result.rule.radius, 3)
    (array([0.25, 0.75]), 0.25)
    >>> reweight([0, 4, 1, 5], ChiSquare(radius=np.inf), groups=["a", "a", "b", "b"]).risk
    3.0
    >>> reweight([0, 4, 1, 5], ChiSquare(radius=np.inf), hold=["a", "a", "b", "b"]).risk
    4.5
    """
    require_choice(solver, "solver", SOLVERS)
    is_plain = base_weights is groups is hold is start is None and not certify
    is_plain = is_plain and (solver, device, type(tol)) == ("auto", "cpu", float) and 0 < tol < 1
    if is_plain and (result := _in_one_call(losses, rule)):
        return result
    require_aligned(losses=losses, cost=cost, base_weights=base_weights, groups=groups, hold=hold)
    losses = as_vector(losses, "losses")
    samples = Samples.of(losses.size, rule, graph, base_weights, groups, hold, cost)
    if certify and type(rule).bounds is Rule.bounds:
        raise no_proof(rule)
    problem = samples.problem(losses, tol, device, as_start(samples, start))
    return solve_problem(samples, problem, rule, solver, certify)


def _in_one_call(losses: Any, rule: Rule) -> Reweighting | None:
    """A short closed form, whose checks would outlast it. Anything unusual or wrong gives None."""
    if (call := plain_call_of(rule)) is None:
        return None
    values = as_floats(losses, "losses")
    if values.ndim != 1 or not 0 < values.size <= call.longest:
        return None
    weights, (divergence, penalty, threshold, _, risk, ess, objective) = call.solve(values)
    if math.isnan(risk):
        return None
    if math.isnan(divergence):
        tail = None if math.isnan(threshold) else threshold
        return Reweighting(weights, risk, risk, None, None, rule.__copy__(), ess, 0.0, tail)
    return Reweighting(weights, risk, objective, divergence, penalty, rule.__copy__(), ess, 0.0)


def as_start(samples: Samples, start: Any) -> Solution | None:
    """An earlier result, as `Problem.start`."""
    if start is None:
        return None
    if not isinstance(start, Reweighting):
        raise TypeError(f"start must be a result of reweight, not {type(start).__name__}")
    if start.weights.size != samples.size:
        raise ValueError(
            f"start has {start.weights.size} samples, but there are {samples.size} losses; "
            "pass a result on the same samples"
        )
    weights = start.weights if samples.present is None else start.weights[samples.present]
    weights = samples.groups.sums(weights) if samples.groups else weights
    return Solution(weights, start.divergence, start.penalty, start.error, resume=start._resume)


def solve_problem(
    samples: Samples, problem: Problem, rule: Rule, solver: str = "auto", certify: bool = False
) -> Reweighting:
    if solver == "cvxpy":
        require_small(problem)
    if (ess := rule.target_ess) is not None:
        rule, solution = rule.calibrate(problem, ess)
    if solver == "cvxpy":
        solution = rule.solve_conic(problem)
    elif ess is None:
        solution = rule.solution(problem)
    result = as_result(samples, problem, rule, solution)
    return replace(result, bounds=rule.bounds(problem, solution)) if certify else result


def as_result(samples: Samples, problem: Problem, rule: Rule, solution: Solution) -> Reweighting:
    weights = as_floats(solution.weights, "weights")
    if weights.shape != samples.base.shape:
        raise ValueError(
            f"{rule!r} gave weights of shape {weights.shape}, not {samples.base.shape}"
        )
    if (
        samples.strata
        and np.abs(samples.strata.sums(weights) - samples.strata.masses).sum() > _HELD
    ):
        raise ValueError(f"{rule!r} moved mass between the strata of hold; mend its solve_held")
    risk, shift = inner(problem.losses, weights), chi_square(weights, samples.base)
    if not math.isfinite(risk):
        raise ConvergenceError(f"{rule!r} overflowed; narrow the range of the losses or weights")
    # Rounding must not carry a mean past the losses.
    risk = min(max(risk, problem.extremes[0]), problem.extremes[1])
    return Reweighting(
        weights=samples.expand(weights),
        risk=risk,
        objective=rule.objective(risk, solution),
        divergence=solution.divergence,
        penalty=solution.penalty,
        # A search may change the caller's rule in place later.
        rule=copy(rule),
        ess=1 / (1 + shift),
        error=float(solution.error),
        threshold=solution.threshold,
        _resume=solution.resume,
        _plan=solution.plan,
    )
