"""Risk against the strength of the shift."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gwsolve.arguments.arrays import Floats, as_vector, require_count, require_number
from gwsolve.problem import Problem
from gwsolve.reweighting import Reweighting, Samples
from gwsolve.rules.base import Rule


@dataclass(frozen=True, eq=False)
class RiskCurve:
    """One entry a point, from no shift to the strongest.

    Attributes
    ----------
    strength
        The rule's ``radius``, ``alpha`` or ``time``.
    divergence, risk, ess
        As in `Reweighting`. The divergence is NaN for a rule that has none.
    """

    strength: Floats
    divergence: Floats
    risk: Floats
    ess: Floats


def risk_curve(
    losses: Any,
    rule: Rule,
    *,
    graph: Any = None,
    base_weights: Any = None,
    n_points: int = 20,
    min_ess: float = 0.1,
    tol: float = 1e-3,
    device: str = "cpu",
) -> RiskCurve:
    """Solve a rule at ``n_points`` strengths, from no shift to a strong one.

    The curve ends where the effective sample size falls to ``min_ess``, or at the rule's own
    strength if that is stronger. The other arguments are those of `reweight`.

    >>> from gwsolve import CVaR
    >>> risk_curve([0, 1, 2, 3], CVaR(), n_points=3, min_ess=0.25).risk
    array([1.5, 2.5, 3. ])
    """
    require_count(n_points, "n_points", 2)
    require_number(min_ess, "min_ess", "(0, 1]")
    losses = as_vector(losses, "losses")
    samples = Samples.of(losses.size, rule, graph, base_weights)
    if "ess" not in rule.strengths:
        raise ValueError(f"{rule!r} has no strength to vary; use a ball or the flow")
    problem = samples.problem(losses, tol, device)
    end = _strongest(samples, problem, rule, min_ess)
    points = [_point(samples.reweight(problem, rule.with_params(ess=1.0)))]
    for weaker, solution in end.rule.weaker(problem, np.linspace(0, 1, n_points)[1:-1]):
        points.append(_point(samples.result(problem, weaker, solution)))
    return RiskCurve(*np.array([*points, _point(end)], dtype=np.float64).T.copy())


def _strongest(samples: Samples, problem: Problem, rule: Rule, min_ess: float) -> Reweighting:
    end = samples.reweight(problem, rule.with_params(ess=min(min_ess, rule.target_ess or 1.0)))
    if rule.target_ess is None and (own := samples.reweight(problem, rule)).risk > end.risk:
        if own.divergence is None:
            return own
        return samples.reweight(problem, rule.with_params(radius=own.divergence))
    return end


def _point(result: Reweighting) -> tuple[float | None, ...]:
    strength = getattr(result.rule, result.rule.strengths[0])
    return strength, result.divergence, result.risk, result.ess
