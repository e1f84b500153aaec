"""Worst cases as minimisations, for a user's own cvxpy model.

Each is the largest ``⟨losses, p⟩ − multiplier·divergence(p)``, convex in both of those.
"""

from fractions import Fraction
from typing import Any, NamedTuple, cast

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.problem import Problem
from gwsolve.solvers.conic import membership

#: cvxpy writes a power exactly in second-order cones if it is a fraction of up to this denominator.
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
    if power == 1:
        (excess, constraints), terms = _at_least(losses - level), cp.Variable(base.size)
        cone = cp.ExpCone(excess, scale, terms)
        return DualForm(mean - multiplier + base @ terms, [*constraints, cone])
    # Here the level is η − λ/(k − 1), where the ramp (k − 1)·(ℓ − level) is zero.
    offset = mean + multiplier / (power * (power - 1))
    ramps = _ramp_above_one if power > 1 else _ramp_below_one
    total, constraints = ramps((power - 1) * (losses - level), multiplier, power, base)
    return DualForm(offset + total / power, constraints)


def _ramp_above_one(ramp: Any, multiplier: Any, power: float, base: Floats) -> DualForm:
    """λ·Σ q·(ramp₊/λ)^(k/(k − 1)), from above."""
    import cvxpy as cp

    share = Fraction(1 - 1 / power).limit_denominator(_LARGEST_DENOMINATOR)
    if abs(float(share) - (1 - 1 / power)) > _ROUNDING:
        terms, raised = cp.Variable(base.size), cp.Variable(base.size)
        cone = _mean(terms, multiplier * np.ones(base.size), 1 - 1 / power, raised)
        return DualForm(base @ terms, [ramp <= raised, cone])
    # Second-order cones are exact for a simple fraction, and solvers fail on them less often.
    weighted = cp.multiply(base ** float(share), cp.pos(ramp))
    if power == 2:
        return DualForm(cp.quad_over_lin(weighted, multiplier), [])
    total, order = cp.Variable(), cast(Any, 1 / share)
    mean = cp.geo_mean(cp.hstack([total, multiplier]), [share, 1 - share])
    return DualForm(total, [cp.pnorm(weighted, order) <= mean])


def _ramp_below_one(ramp: Any, multiplier: Any, power: float, base: Floats) -> DualForm:
    """Likewise for a positive ramp: from above at a positive power, otherwise from below."""
    import cvxpy as cp

    (negated, constraints), terms = _at_least(-ramp), cp.Variable(base.size)
    scale = multiplier * np.ones(base.size)
    if power > 0:
        cone = _mean(-negated, terms, power, scale)
    else:
        cone = _mean(-negated, scale, power / (power - 1), terms)
    return DualForm(base @ terms, [*constraints, cone])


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
