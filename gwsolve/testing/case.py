"""A rule on one generated problem, and the ways to solve it again."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.errors import WeightsError
from gwsolve.reweighting import Reweighting, reweight
from gwsolve.rules.base import Rule
from gwsolve.testing.strategies import Example

TOL = 1e-4
#: Two solves may each be off by ``tol``, on losses that span up to 8.
WEIGHT_SLACK, VALUE_SLACK = 3 * TOL, 10 * TOL


@dataclass(frozen=True, eq=False)
class Case:
    """A rule on one example. ``noise`` is a seeded source of further choices."""

    rule: Rule
    example: Example
    result: Reweighting
    noise: np.random.Generator

    @property
    def losses(self) -> Floats:
        return self.example.losses

    @property
    def base(self) -> Floats:
        given = self.example.base_weights
        return (
            np.full(self.losses.size, 1 / self.losses.size)
            if given is None
            else given / given.sum()
        )

    def solve(self, rule: Rule | None = None, solver: str = "auto", **changes: Any) -> Reweighting:
        return solve_example(rule or self.rule, replace(self.example, **changes), solver)

    def require(self, holds: Any, claim: str) -> None:
        if not holds:
            raise AssertionError(f"{self.rule!r} breaks the property: {claim}")

    def require_same(self, weights: Floats, expected: Floats, claim: str) -> None:
        gap = np.abs(weights - expected).sum()
        self.require(gap <= WEIGHT_SLACK, f"{claim} (off by {gap:.2g} in L1)")


def solve_example(rule: Rule, example: Example, solver: str = "auto") -> Reweighting:
    options: dict[str, Any] = {
        "graph": example.graph,
        "base_weights": example.base_weights,
        "solver": solver,
    }
    try:
        return reweight(example.losses, rule, tol=TOL if solver == "auto" else 10 * TOL, **options)
    except WeightsError as error:
        raise AssertionError(str(error)) from None
