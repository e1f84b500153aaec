"""The estimator's parameters that a recipe reads."""

import sys
from dataclasses import dataclass

from gwsolve.rules.base import Rule


@dataclass(frozen=True)
class Settings:
    """``None`` leaves a choice to the recipe."""

    rule: Rule | None
    smoothing: int | None
    max_cost: float | None
    max_iter: int | None
    tol: float
    verbose: bool

    def smoothing_or(self, usual: int) -> int:
        return usual if self.smoothing is None else self.smoothing

    def say(self, progress: str) -> None:
        if self.verbose:
            print(f"[gwsolve] {progress}", file=sys.stderr, flush=True)
