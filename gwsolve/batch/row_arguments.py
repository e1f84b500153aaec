"""The checked arguments that may differ from row to row."""

import math
from dataclasses import dataclass, replace
from typing import Any, TypeGuard

import numpy as np
from scipy.sparse import issparse

from gwsolve.arguments.alignment import require_aligned
from gwsolve.arguments.arrays import Floats, Indices, as_floats, require_finite, require_number
from gwsolve.rules.base import Rule
from gwsolve.samples import require_rule

#: Between these, a row's total and its inverse are normal floats with room to spare.
_LEAST_TOTAL, _MOST_TOTAL = 1e-100, 1e100


@dataclass(frozen=True)
class Batch:
    """``bases`` may be one unchecked vector. Otherwise they have ``totals``, a row each."""

    losses: Floats
    rule: Rule
    bases: Floats | None
    totals: Floats | None
    strengths: Floats | None

    @classmethod
    def of(cls, losses_2d: Any, rule: Rule, base_weights: Any, strength: Any) -> "Batch":
        require_rule(rule)
        losses = _dense(losses_2d, "losses_2d")
        if losses.ndim != 2 or not losses.shape[1]:
            raise ValueError(
                f"losses_2d must have a row a problem and a column a sample, "
                f"but has shape {losses.shape}"
            )
        bases = None if base_weights is None else _dense(base_weights, "base_weights")
        totals = None
        if is_per_row(bases):
            bases, totals = _checked_bases(bases, losses.shape)
        _require_finite_ranges(losses)
        strengths = None if strength is None else _checked_strengths(strength, rule, len(losses))
        return cls(losses, rule, bases, totals, strengths)

    def base_of(self, row: int) -> Floats | None:
        return self.bases[row] if is_per_row(self.bases) else self.bases

    def rule_of(self, row: int) -> Rule:
        if self.strengths is None:
            return self.rule
        return self.rule.with_params(**{given_strength(self.rule): float(self.strengths[row])})

    def part(self, rows: Indices) -> "Batch":
        """Of consecutive rows."""
        span = slice(rows[0], rows[-1] + 1)
        return replace(
            self,
            losses=self.losses[span],
            bases=self.bases[span] if is_per_row(self.bases) else self.bases,
            totals=None if self.totals is None else self.totals[span],
            strengths=None if self.strengths is None else self.strengths[span],
        )


def is_per_row(bases: Floats | None) -> TypeGuard[Floats]:
    return bases is not None and bases.ndim > 1


def given_strength(rule: Rule) -> str:
    """The name of the strength that the rule was given."""
    name = type(rule).__name__
    if not rule.strengths:
        raise ValueError(f"{name} has no radius, penalty or alpha to vary; drop strength=")
    if given := rule.given_strengths():
        return given[0]
    calls = " or ".join(f"{name}({strength}=1)" for strength in rule.strengths)
    raise ValueError(f"which strength does strength= give? Name it in the rule, as in {calls}")


def require_same_order(losses_2d: Any, base_weights: Any, strength: Any, **labels: Any) -> None:
    """Of pandas arguments: the problems, and then the samples."""
    frames = {"losses_2d": losses_2d, "base_weights": base_weights}
    frames = {name: frame for name, frame in frames.items() if hasattr(frame, "columns")}
    require_aligned(**frames, strength=strength)
    columns = {f"{name}.T": df.iloc[:0].T for name, df in frames.items() if hasattr(df, "iloc")}
    shared = None if "base_weights" in frames else base_weights
    require_aligned(**columns, base_weights=shared, **labels)


def _dense(values: Any, name: str) -> Floats:
    """In the one memory layout that the kernels are compiled for."""
    array = as_floats(values.toarray() if issparse(values) else values, name)
    return array if array.flags.carray else array.copy()


def _require_finite_ranges(losses: Floats) -> None:
    if math.isfinite(float(losses.max(initial=0.0)) - float(losses.min(initial=0.0))):
        return
    require_finite(losses, "losses_2d")
    with np.errstate(over="ignore"):
        is_too_wide = np.isinf(np.ptp(losses, axis=1))
    if is_too_wide.any():
        raise ValueError(
            f"row {is_too_wide.argmax()} of losses_2d spans more than the largest float; "
            "divide it by a constant"
        )


def _checked_bases(bases: Floats, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """At a safe scale, with each row's total."""
    if bases.shape != shape:
        raise ValueError(
            f"base_weights has shape {bases.shape}; give one value a sample, shape {shape[1:]}, "
            f"or a row for each row of losses_2d, shape {shape}"
        )
    with np.errstate(all="ignore"):
        totals = np.einsum("ij->i", bases)
    is_safe = totals.min(initial=1.0) >= _LEAST_TOTAL and totals.max(initial=1.0) <= _MOST_TOTAL
    if is_safe and bases.min(initial=0.0) >= 0:
        return bases, totals
    require_finite(bases, "base_weights")
    if bases.min() < 0:
        row, column = np.argwhere(bases < 0)[0]
        raise ValueError(
            f"base_weights must not be negative, but base_weights[{row}, {column}] (row {row}) is "
            f"{bases[row, column]}; use 0 to leave a sample out"
        )
    largest = bases.max(axis=1, keepdims=True)
    if not largest.all():
        raise ValueError(
            f"row {largest.argmin()} of base_weights is all zero; give at least one of its "
            "samples a positive weight, or drop the row"
        )
    return _checked_bases(bases / largest, shape)


def _checked_strengths(strength: Any, rule: Rule, count: int) -> Floats:
    name, strengths = given_strength(rule), as_floats(strength, "strength")
    if strengths.shape not in ((), (count,)):
        raise ValueError(
            f"strength must have one value for each of the {count} rows, "
            f"but has shape {strengths.shape}"
        )
    strengths = np.broadcast_to(strengths, count).copy()

    def fault(value: float) -> ValueError | None:
        try:
            require_number(float(value), name, rule.ranges.get(name, "[-inf, inf]"))
        except ValueError as error:
            return error
        return None

    # A NaN is both extremes.
    if count and (fault(strengths.min()) or fault(strengths.max())):
        row = next(row for row, value in enumerate(strengths) if fault(value))
        raise ValueError(f"strength[{row}] (row {row}) is out of range: {fault(strengths[row])}")
    return strengths
