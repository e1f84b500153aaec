"""Worst cases as minimisations, for a user's own cvxpy model.

Each is the largest ``⟨losses, p⟩ − multiplier·divergence(p)``, convex in both of those.
"""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from gwsolve.problem import Problem
from gwsolve.solvers.conic import membership

#: A fraction of up to this denominator is written exactly in second-order cones, on which solvers
#: fail less often than on power cones.
_LARGEST_DENOMINATOR, _ROUNDING = 1024, 1e-15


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
    raised = cp.Variable(losses.size)
    return DualForm(
        problem.base @ raised, [losses <= raised, top - multiplier <= raised, raised <= top]
    )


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
    if power == 2:
        ramp = cp.multiply(np.sqrt(base), cp.pos(losses - level))
        return DualForm(mean + (multiplier + cp.quad_over_lin(ramp, multiplier)) / 2, [])
    # Cones take affine arguments only. Above power 1 the bound also makes the positive part.
    terms, excess, constraints = cp.Variable(base.size), losses - level, []
    if power > 1 or not losses.is_affine():
        excess = cp.Variable(base.size)
        constraints = [losses - level <= excess]
    if power == 1:
        cone = cp.ExpCone(excess, scale, terms)
        return DualForm(mean - multiplier + base @ terms, [*constraints, cone])
    # The level is now η − λ/(k − 1), and each term is λ·(ramp/λ)^(k/(k − 1)).
    ramp = (power - 1) * excess
    if power > 1:
        constraints += _below_mean(ramp, terms, scale, 1 - 1 / power)
    elif power > 0:
        constraints += _below_mean(scale, ramp, terms, power)
    else:
        constraints += _below_mean(terms, ramp, scale, power / (power - 1))
    return DualForm(mean + (multiplier / (power - 1) + base @ terms) / power, constraints)


def _below_mean(least: Any, first: Any, second: Any, share: float) -> list[Any]:
    """Constraints that hold the size of ``least`` within first^share · second^(1 − share)."""
    import cvxpy as cp
    from cvxpy.utilities.power_tools import gm_constrs

    fraction = Fraction(share).limit_denominator(_LARGEST_DENOMINATOR)
    if abs(float(fraction) - share) > _ROUNDING:
        return [cp.PowCone3D(first, second, least, share)]
    return list(gm_constrs(least, [first, second], (fraction, 1 - fraction)))
