"""Bounds on a transport ball's objective: a feasible plan below, and the scalar dual above."""

import math

import numpy as np

from gwsolve.graph.costs.cost import Cost
from gwsolve.kernels.closed.contract import charge
from gwsolve.numerics.measures import inner
from gwsolve.problem import Problem, Solution
from gwsolve.solvers.transport.entropic_plans import EntropicPlans
from gwsolve.solvers.transport.pricing import Market

#: Each bound gives way by this share of its terms' sizes, for the rounding of sums and searches.
_ROUNDING = 1e-11


def transport_bounds(
    problem: Problem, cost: Cost, solution: Solution, radius: float | None, price: float
) -> tuple[float, float]:
    """``price`` is the multiplier of the ``radius`` or, where that is ``None``, the penalty."""
    losses, market = problem.losses, Market(problem, cost)
    (rows, masses), moves = market.sources, market.best_moves(price)
    paid, budget = charge(price, inner(masses, moves.costs)), charge(price, radius or 0.0)
    upper = inner(masses, losses[moves.targets]) - paid + budget

    plan = solution.plan.tocoo()
    # No row sends more than it has, and what it does not send stays.
    sent = np.maximum(np.bincount(plan.row, plan.data, losses.size), problem.base)
    amounts = plan.data * (problem.base[plan.row] / sent[plan.row])
    gain = inner(amounts, losses[plan.col] - losses[plan.row])
    spent = inner(amounts, cost.between(plan.row, plan.col))
    if radius is None:
        gain -= charge(price, spent)
    elif spent > radius:
        gain *= radius / spent
    lower = inner(problem.base, losses) + gain

    size = inner(masses, np.abs(losses[rows]) + np.abs(losses[moves.targets])) + abs(gain)
    upper = min(upper + _ROUNDING * (size + budget), problem.extremes[1])
    return lower - _ROUNDING * size, upper


def entropic_bounds(
    problem: Problem, plans: EntropicPlans, radius: float | None, price: float
) -> tuple[float, float]:
    """Likewise. The plan at a price attains the dual there, and mixes with the reference plan."""
    tilted, losses = plans.at_penalty(price), problem.losses
    risk, spent = inner(tilted.weights, losses), tilted.divergence or 0.0
    value, budget = risk - charge(price, spent), charge(price, radius or 0.0)
    lower = value if radius is None else risk
    if radius is not None and spent > radius:
        rest = inner(plans.at_penalty(math.inf).weights, losses)
        lower = rest + (risk - rest) * radius / spent
    size = float(np.abs(losses[problem.base > 0]).max())
    upper = min(value + budget + _ROUNDING * (size + budget), problem.extremes[1])
    return lower - _ROUNDING * size, upper
