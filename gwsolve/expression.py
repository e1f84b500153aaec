"""A worst case inside the user's own cvxpy model."""

import math
from typing import Any

import numpy as np

from gwsolve.arguments.arrays import as_vector, require_count
from gwsolve.problem import Problem
from gwsolve.reweighting import Samples
from gwsolve.rules.base import Rule
from gwsolve.solvers.conic import Definition, keeps_mass, membership, require_small


def worst_case_expression(
    loss_expr: Any,
    rule: Rule,
    *,
    graph: Any = None,
    base_weights: Any = None,
    groups: Any = None,
    hold: Any = None,
    slices: int = 32,
) -> Any:
    """The ``objective`` of `reweight`, as a convex cvxpy expression of the losses.

    Parameters
    ----------
    loss_expr
        A convex cvxpy vector with one loss a sample. Unless it is affine the result holds a
        variable of its own, and is the worst case once it is minimised or bounded above.
    rule
        A ball with an explicit strength.
    graph, base_weights, groups, hold
        As in `reweight`.
    slices
        Time slices for `GeometricWasserstein`. The error falls with their square.

    Examples
    --------
    >>> import cvxpy as cp
    >>> from gwsolve import CVaR
    >>> x = cp.Variable()
    >>> worst = worst_case_expression(cp.abs(x - np.array([0, 1, 4])), CVaR(alpha=1 / 3))
    >>> round(float(cp.Problem(cp.Minimize(worst)).solve()), 3)
    2.0
    """
    import cvxpy as cp

    require_count(slices, "slices", 1)
    losses = _checked_losses(loss_expr)
    samples = Samples.of(losses.size, rule, graph, base_weights, groups, hold)
    if rule.target_ess is not None:
        raise ValueError(
            f"{rule!r} is set by ess, which moves the set with the losses and so is not convex; "
            f"give {rule.strengths[0]}, or pass reweight(losses, rule).rule"
        )
    problem = samples.problem(np.zeros(losses.size))
    require_small(problem)
    definition = rule.definition(problem)
    if samples.present is not None:
        losses = losses[np.flatnonzero(samples.present)]
    if samples.groups is not None:
        losses = membership(samples.groups, samples.groups.shares) @ losses
    if definition.radius == 0 or definition.penalty == math.inf:
        return samples.base @ losses
    if losses.is_affine():
        return _support(definition, problem, losses, slices)
    bound = cp.Variable(losses.size)
    return _support(definition, problem, bound, slices) + cp.max(losses - bound)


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


def _support(definition: Definition, problem: Problem, losses: Any, slices: int) -> Any:
    """The largest ⟨losses, p⟩ − charge, as the support function of the pairs (n·p, n·charge)."""
    import cvxpy as cp
    from cvxpy.transforms.suppfunc import SuppFunc

    size = losses.size
    point = cp.Variable(size + 1)
    mass, charge = point[:size], point[size]
    form = definition.form(mass / size, slices)
    charged = form.regulariser + (definition.penalty * form.divergence if definition.penalty else 0)
    constraints = [
        mass >= 0,
        keeps_mass(mass, problem),
        charge >= size * charged,
        *form.constraints,
    ]
    if definition.radius is not None and definition.radius < math.inf:
        constraints.append(size * (cp.Constant(0.0) + form.divergence) <= size * definition.radius)
    return SuppFunc(point, constraints)(cp.hstack([losses, -np.ones(1)])) / size
