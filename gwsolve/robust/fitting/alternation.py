"""The loop that all three estimators share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from gwsolve.arguments.arrays import Floats


class Refittable(Protocol):
    def losses(self) -> Floats: ...

    def refit(self, weights: Floats) -> float:
        """Take one exact step on the weighted loss. Returns its length, in units of the noise."""


class Alternated(NamedTuple):
    weights: Floats
    n_iter: int
    converged: bool


@dataclass(frozen=True)
class Alternation:
    max_iter: int
    tol: float | None
    patience: int
    verbose: int = 0

    def run(self, model: Refittable, weigh: Callable[[Floats], Floats]) -> Alternated:
        """Weigh and refit in turn, until the steps are below ``tol`` or have stopped shrinking."""
        shortest, stale = np.inf, 0
        for n_iter in range(1, self.max_iter + 1):
            weights = weigh(model.losses())
            weights = weights / weights.sum()
            step = model.refit(weights)
            if self.verbose:
                print(f"iteration {n_iter}: step {step:.3g}")
            shortest, stale = (step, 0) if step < shortest else (shortest, stale + 1)
            if self.tol is not None and (step <= self.tol or stale >= self.patience):
                return Alternated(weights, n_iter, True)
        return Alternated(weights, n_iter, False)
