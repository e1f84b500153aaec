"""Risk against the strength of the shift."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gwsolve.arguments.alignment import require_aligned
from gwsolve.arguments.arrays import Floats, as_vector, require_count, require_number
from gwsolve.problem import Problem
from gwsolve.reweighting import Reweighting, as_result, as_start, solve_problem
from gwsolve.rules.base import CurvePoint, Rule
from gwsolve.samples import Samples


@dataclass(frozen=True, eq=False)
class RiskCurve:
    """One entry a point, from no shift to the strongest.

    Attributes
    ----------
    strength
        The rule's ``radius``, ``alpha`` or ``time``.
    divergence, risk, ess
        As in `Reweighting`. The divergence is NaN for a rule that has none.
    weights
        A row a point, if they were asked for.
    """

    strength: Floats
    divergence: Floats
    risk: Floats
    ess: Floats
    weights: Floats | None = field(default=None, repr=False)


def risk_curve(
    losses: Any,
    rule: Rule,
    *,
    graph: Any = None,
    cost: Any = None,
    base_weights: Any = None,
    groups: Any = None,
    hold: Any = None,
    n_points: int = 20,
    min_ess: float = 0.1,
    return_weights: bool = False,
    tol: float = 1e-3,
    device: str = "cpu",
) -> RiskCurve:
    """Solve a rule at ``n_points`` strengths, from no shift to a strong one.

    The curve ends where the effective sample size falls to ``min_ess``, or at the rule's own
    strength if that is stronger. ``return_weights`` keeps each point's weights, which takes
    ``n_points`` vectors, and on a large graph more time. The other arguments are those of
    `reweight`.

    >>> from gwsolve import CVaR
    >>> risk_curve([0, 1, 2, 3], CVaR(), n_points=3, min_ess=0.25).risk
    array([1.5, 2.5, 3. ])
    """
    require_count(n_points, "n_points", 2)
    require_number(min_ess, "min_ess", "(0, 1]")
    require_aligned(losses=losses, cost=cost, base_weights=base_weights, groups=groups, hold=hold)
    losses = as_vector(losses, "losses")
    samples = Samples.of(losses.size, rule, graph, base_weights, groups, hold, cost)
    if "ess" not in rule.strengths:
        raise ValueError(f"{rule!r} has no strength to vary; use a ball or the flow")
    problem = samples.problem(losses, tol, device)
    end = _strongest(samples, problem, rule, min_ess)
    if rule.needs_graph:
        problem = samples.problem(losses, tol, device, as_start(samples, end))
    fractions, weights = np.linspace(0, 1, n_points)[1:-1], None
    first = solve_problem(samples, problem, rule.with_params(ess=1.0))
    points = [_point(first)]
    if return_weights:
        weights = np.empty((n_points, losses.size))
        weights[0], weights[-1] = first.weights, end.weights
    del first
    between = None if return_weights or not fractions.size else end.rule.outline(problem, fractions)
    if between is None:
        between = []
        for weaker, solution in end.rule.weaker(problem, fractions):
            between.append(_point(result := as_result(samples, problem, weaker, solution)))
            if weights is not None:
                weights[len(between)] = result.weights
    points += [*between, _point(end)]
    strength, divergence, risk, ess = np.array(points, dtype=np.float64).T.copy()
    return RiskCurve(strength, divergence, risk, ess, weights)


def _strongest(samples: Samples, problem: Problem, rule: Rule, min_ess: float) -> Reweighting:
    end = solve_problem(
        samples, problem, rule.with_params(ess=min(min_ess, rule.target_ess or 1.0))
    )
    if rule.target_ess is None and (own := solve_problem(samples, problem, rule)).risk > end.risk:
        if own.divergence is None:
            return own
        return solve_problem(samples, problem, rule.with_params(radius=own.divergence))
    return end


def _point(result: Reweighting) -> CurvePoint:
    strength = getattr(result.rule, result.rule.strengths[0])
    return CurvePoint(strength, result.divergence, result.risk, result.ess)
