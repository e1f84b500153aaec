"""The divergence of given weights, from a rule's definition and without its fast path."""

import math
from typing import Any, NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.errors import ConvergenceError
from gwsolve.problem import Problem
from gwsolve.rules.base import Rule
from gwsolve.solvers import conic

#: Each weight may move this far, which gives the program an interior.
_LEEWAY = 1e-8
#: What the leeway, Clarabel and the checked solve's own ``tol`` leave: relative, and absolute.
_RELATIVE_ERROR, _ABSOLUTE_ERROR = 1e-3, 1e-6
#: Time is cut into this many slices, and twice as many. Their error is first order at worst, so
#: it is about the change between the two; this many times that change is allowed.
_SLICES, _SLICE_SAFETY = 16, 3.0


class Measured(NamedTuple):
    """``value`` is NaN where the weights break the rule's constraints."""

    value: float
    error: float


def measure_divergence(rule: Rule, problem: Problem, weights: Floats) -> Measured | None:
    """The least divergence at which the cvxpy form admits ``weights``; ``None`` without a form."""
    try:
        value = _least_divergence(rule, problem, weights, _SLICES)
    except ValueError:
        return None
    change = 0.0
    if rule.is_sliced and value < math.inf:
        coarse, value = value, _least_divergence(rule, problem, weights, 2 * _SLICES)
        change = abs(value - coarse)
    if value == math.inf:
        return Measured(value, 0.0)
    return Measured(value, _SLICE_SAFETY * change + _RELATIVE_ERROR * value + _ABSOLUTE_ERROR)


def _least_divergence(rule: Rule, problem: Problem, weights: Floats, slices: int) -> float:
    import cvxpy as cp

    size = weights.size
    mass = cp.Variable(size, nonneg=True)
    form = rule.definition(problem).form(mass / size, slices)
    divergence: Any = cp.Constant(0.0) + form.divergence
    if [variable.id for variable in divergence.variables()] == [mass.id]:
        # A formula needs no leeway, which would change it much where it is steep at a zero weight.
        mass.value = size * weights
        with np.errstate(divide="ignore"):
            value = float(divergence.value)
        if not form.constraints:
            return value
        divergence = cp.Constant(value)
    constraints = [conic.keeps_mass(mass, problem), *form.constraints]
    gap: Any = cp.norm_inf(mass - size * weights)
    try:
        conic.run(cp.Minimize(size * divergence), [*constraints, gap <= size * _LEEWAY])
    except ConvergenceError:
        # Clarabel may also have stalled, so ask how near the rule's set comes.
        conic.run(cp.Minimize(gap), constraints)
        if gap.value <= size * _LEEWAY:
            raise
        return math.nan
    return float(divergence.value)
