"""Worst cases as minimisations, for a user's own cvxpy model.

Each is the largest ``⟨losses, p⟩ − multiplier·divergence(p)``, convex in both of those.
"""

from typing import Any, NamedTuple

import numpy as np

from gwsolve.problem import Problem
from gwsolve.solvers.conic import membership


class DualForm(NamedTuple):
    """A worst case as the least ``value``, over variables of its own that meet ``constraints``."""

    value: Any
    constraints: list[Any]


def levels(problem: Problem) -> tuple[Any, Any]:
    """A variable for each stratum's mass constraint: at each sample, and its mean."""
    import cvxpy as cp

    if problem.strata is None:
        level = cp.Variable()
        return level, level
    level = cp.Variable(problem.strata.count)
    spread = membership(problem.strata, np.ones(problem.base.size)).T
    return spread @ level, problem.strata.masses @ level


def largest_dual(losses: Any, problem: Problem) -> DualForm:
    """Where shifting is free, each stratum's largest loss."""
    level, mean = levels(problem)
    return DualForm(mean, [losses <= level])


def tail_dual(losses: Any, alpha: float, problem: Problem) -> DualForm:
    import cvxpy as cp

    level, mean = levels(problem)
    return DualForm(mean + (problem.base / alpha) @ cp.pos(losses - level), [])


def total_variation_dual(losses: Any, multiplier: Any, problem: Problem) -> DualForm:
    import cvxpy as cp

    top, _ = levels(problem)
    if not losses.is_affine():
        raised = cp.Variable(losses.size)
        return DualForm(
            problem.base @ raised, [losses <= raised, top - multiplier <= raised, raised <= top]
        )
    return DualForm(problem.base @ cp.maximum(losses, top - multiplier), [losses <= top])


def power_dual(losses: Any, multiplier: Any, power: float, problem: Problem) -> DualForm:
    """η + λ·Σ q·f*((ℓ − η)/λ), for the Cressie–Read divergence Σ q·f(p/q) and λ = multiplier.

    Off the powers k = 0 and 1, the conjugate is f*(s) = ((1 + (k − 1)·s)₊^(k/(k − 1)) − 1)/k.
    """
    import cvxpy as cp

    if isinstance(multiplier, float) and multiplier == 0:
        return largest_dual(losses, problem)
    base, (level, mean) = problem.base, levels(problem)
    scale = multiplier * np.ones(base.size)
    if power == 0:
        return DualForm(mean - multiplier + base @ cp.rel_entr(scale, level - losses), [])
    term = cp.Variable(base.size)
    if power == 1:
        excess, constraints = _at_least(losses - level)
        cone = cp.ExpCone(excess, scale, term)
        return DualForm(mean - multiplier + base @ term, [*constraints, cone])
    # Here the level is η − λ/(k − 1), where the ramp is zero.
    offset = mean + multiplier / (power * (power - 1))
    if power == 2:
        ramp = cp.multiply(np.sqrt(base), cp.pos(losses - level))
        return DualForm(offset + cp.quad_over_lin(ramp, multiplier) / 2, [])
    if power > 1:
        ramp = cp.Variable(base.size)
        constraints = [(power - 1) * (losses - level) <= ramp, _mean(term, scale, 1 - 1 / power, ramp)]
    else:
        excess, constraints = _at_least(losses - level)
        ramp = (power - 1) * excess
        if power > 0:
            constraints.append(_mean(ramp, term, power, scale))
        else:
            constraints.append(_mean(ramp, scale, power / (power - 1), term))
    return DualForm(offset + base @ term / power, constraints)


def _at_least(values: Any) -> tuple[Any, list[Any]]:
    """Cones take affine arguments only."""
    import cvxpy as cp

    if values.is_affine():
        return values, []
    bound = cp.Variable(values.size)
    return bound, [values <= bound]


def _mean(first: Any, second: Any, share: float, least: Any) -> Any:
    """The constraint first^share · second^(1 − share) ≥ |least|."""
    import cvxpy as cp

    if share == 0.5:
        return cp.SOC(first + second, cp.vstack([first - second, 2 * least]), axis=0)
    return cp.PowCone3D(first, second, least, share)
