"""From a rule and a cvxpy vector of losses to one convex expression."""

import math
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from gwsolve.arguments.alignment import require_aligned
from gwsolve.arguments.arrays import as_vector, require_count
from gwsolve.problem import Problem
from gwsolve.reweighting import Reweighting, solve_problem
from gwsolve.rules.base import Rule
from gwsolve.samples import Samples
from gwsolve.solvers.conic import MAX_ARCS, Definition, keeps_mass, membership
from gwsolve.solvers.duals import DualForm

#: The ``tol`` at which an expression's value is found. It is finer than the default time slices.
_VALUE_TOL = 1e-4


def worst_case_expression(
    loss_expr: Any,
    rule: Rule,
    *,
    graph: Any = None,
    cost: Any = None,
    base_weights: Any = None,
    groups: Any = None,
    hold: Any = None,
    slices: int = 32,
) -> Any:
    """The ``objective`` of `reweight`, as a convex cvxpy expression of the losses.

    Parameters
    ----------
    loss_expr
        A convex cvxpy vector with one loss a sample.
    rule
        A ball, `CVaR` or `Spectral`, with an explicit strength. A ``radius`` or ``penalty`` may
        be a ``cp.Parameter``, so that a model is compiled once for many values.
    graph, cost, base_weights, groups, hold
        As in `reweight`.
    slices
        Time slices for `GeometricWasserstein`. The error falls with their square.

    Returns
    -------
    cvxpy.Expression
        To minimise or to bound above. Its ``value`` is the worst case of ``loss_expr.value``.

    Examples
    --------
    >>> import cvxpy as cp
    >>> from gwsolve import CVaR
    >>> x = cp.Variable()
    >>> worst = worst_case_expression(cp.abs(x - np.array([0, 1, 4])), CVaR(alpha=1 / 3))
    >>> round(float(cp.Problem(cp.Minimize(worst)).solve()), 3)
    2.0
    """
    from gwsolve.expression.atom import WorstCaseAtom

    require_count(slices, "slices", 1)
    require_aligned(cost=cost, base_weights=base_weights, groups=groups, hold=hold)
    losses = _checked_losses(loss_expr)
    symbols = _checked_symbols(rule)
    fixed = rule.with_params(**dict.fromkeys(symbols, 1.0)) if symbols else rule
    samples = Samples.of(losses.size, fixed, graph, base_weights, groups, hold, cost)
    if rule.target_ess is not None:
        raise ValueError(
            f"{rule!r} is set by ess, which moves the set with the losses and so is not convex; "
            f"give {rule.strengths[0]}, or pass reweight(losses, rule).rule"
        )
    problem = samples.problem(np.zeros(losses.size))
    dual = _dual(fixed, symbols, _pooled(losses, samples), problem, slices)
    return WorstCaseAtom(dual, losses, partial(_solved, samples, copy(rule)))


def _solved(samples: Samples, rule: Rule, losses: Any) -> Reweighting:
    values = {name: float(symbol.value) for name, symbol in rule.symbols().items()}
    problem = samples.problem(as_vector(losses, "loss_expr.value"), _VALUE_TOL)
    return solve_problem(samples, problem, rule.with_params(**values))


def _checked_symbols(rule: Any) -> dict[str, Any]:
    symbols = rule.symbols() if isinstance(rule, Rule) else {}
    for name, symbol in symbols.items():
        if symbol.shape != () or symbol.variables():
            raise ValueError(
                f"{name} must be a number or a scalar cp.Parameter(nonneg=True), not {symbol!r}"
            )
    return symbols


def _checked_losses(loss_expr: Any) -> Any:
    import cvxpy as cp

    if isinstance(loss_expr, list | tuple) and any(isinstance(x, cp.Expression) for x in loss_expr):
        loss_expr = cp.hstack(loss_expr)
    if not isinstance(loss_expr, cp.Expression):
        return cp.Constant(as_vector(loss_expr, "loss_expr"))
    if loss_expr.ndim != 1:
        raise ValueError(f"loss_expr must be 1-D with one loss a sample, not {loss_expr.shape}")
    if not loss_expr.is_convex():
        raise ValueError("loss_expr must be convex by cvxpy's rules, but is not; reformulate it")
    return loss_expr


def _pooled(losses: Any, samples: Samples) -> Any:
    if samples.present is not None:
        losses = losses[np.flatnonzero(samples.present)]
    if samples.groups is not None:
        losses = membership(samples.groups, samples.groups.shares) @ losses
    return losses


def _dual(
    rule: Rule, symbols: dict[str, Any], losses: Any, problem: Problem, slices: int
) -> DualForm:
    """The rule's own dual, or else the support function of its definition."""
    import cvxpy as cp

    definition = rule.definition(problem)
    radius, penalty = definition.radius, definition.penalty
    multiplier: Any = float(penalty or 0.0)
    budget, ties = 0.0, []
    if radius == 0:
        if rule.rests_at_zero:
            return DualForm(problem.base @ losses, [])
        multiplier = math.inf
    elif "penalty" in symbols:
        # Inside a cone a Parameter would make cvxpy compile the model again for each value.
        multiplier = cp.Variable(nonneg=True)
        ties = [multiplier <= symbols["penalty"]]
    elif radius is not None and radius < math.inf:
        multiplier = cp.Variable(nonneg=True)
        budget = symbols.get("radius", radius) * multiplier
    if (own := rule.dual(losses, multiplier, problem)) is not None:
        return DualForm(own.value + budget, [*own.constraints, *ties])
    if problem.graph and 2 * problem.graph.n_edges > MAX_ARCS:
        raise ValueError(
            f"inside a cvxpy model {type(rule).__name__} takes at most {MAX_ARCS // 2:,} edges, "
            f"but graph has {problem.graph.n_edges:,}; give the objective and the weights of "
            "reweight to a gradient method, such as scipy.optimize.minimize"
        )
    if symbols:
        return DualForm(_support(definition, problem, losses, slices, multiplier) + budget, ties)
    return DualForm(_support(definition, problem, losses, slices), [])


def _support(
    definition: Definition, problem: Problem, losses: Any, slices: int, multiplier: Any = None
) -> Any:
    """The largest ⟨losses, p⟩ − charges, as the support function of the points n·(p, charges).

    A ``multiplier`` on the divergence replaces the definition's radius and penalty.
    """
    import cvxpy as cp
    from cvxpy.transforms.suppfunc import SuppFunc

    if not losses.is_affine():
        bound = cp.Variable(losses.size)
        return _support(definition, problem, bound, slices, multiplier) + cp.max(losses - bound)
    size, prices = losses.size, [1.0] if multiplier is None else [1.0, multiplier]
    point = cp.Variable(size + len(prices))
    mass, charged = point[:size], point[size]
    form = definition.form(mass / size, slices)
    divergence, charge = cp.Constant(0.0) + form.divergence, form.regulariser
    constraints = [mass >= 0, keeps_mass(mass, problem), *form.constraints]
    if multiplier is not None:
        constraints.append(size * divergence <= point[size + 1])
    elif definition.penalty:
        charge = charge + definition.penalty * divergence
    elif definition.radius is not None and definition.radius < math.inf:
        constraints.append(size * divergence <= size * definition.radius)
    support = SuppFunc(point, [*constraints, charged >= size * charge])
    return support(cp.hstack([losses, -cp.hstack(prices)])) / size
