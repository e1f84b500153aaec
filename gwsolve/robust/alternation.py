"""The loop that all three estimators share, and their common parameters."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions

from gwsolve.arguments.arrays import Floats
from gwsolve.robust.weighting import Weighting


class Model(Protocol):
    def losses(self) -> Floats: ...

    def refit(self, weights: Floats) -> float:
        """Take one exact step on the weighted loss. Returns its length, in units of the noise."""


class Outcome(NamedTuple):
    weights: Floats
    n_iter: int
    converged: bool


@dataclass(frozen=True)
class Alternation:
    max_iter: int
    tol: float | None
    patience: int
    verbose: int = 0

    def run(self, model: Model, weigh: Callable[[Floats], Floats]) -> Outcome:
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
                return Outcome(weights, n_iter, True)
        return Outcome(weights, n_iter, False)


class RobustEstimator(BaseEstimator):
    weighting: str
    max_iter: int
    c: float | None
    k: int | None
    tol: float | None
    n_iter_no_change: int
    verbose: int
    random_state: Any

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "weighting": [StrOptions({"huber", "mom"})],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "c": [Interval(Real, 0, np.inf, closed="right"), None],
        "k": [Interval(Integral, 0, None, closed="left"), None],
        "tol": [Interval(Real, 0, None, closed="left"), None],
        "n_iter_no_change": [Interval(Integral, 1, None, closed="left")],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
    }

    def _setup(self) -> tuple[Weighting, Alternation]:
        unused, other = ("k", "mom") if self.weighting == "huber" else ("c", "huber")
        if getattr(self, unused):
            message = f"{unused} has no effect here; it is for weighting={other!r}"
            warnings.warn(message, UserWarning, stacklevel=4)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        loop = Alternation(self.max_iter, self.tol, self.n_iter_no_change, self.verbose)
        return Weighting(self.weighting, self.c, self.k, seed), loop

    def _record(self, outcome: Outcome) -> None:
        self.weights_, self.n_iter_ = outcome.weights / outcome.weights.sum(), outcome.n_iter
        if not outcome.converged and self.tol is not None:
            message = f"the fit had not settled after max_iter={self.max_iter}; raise max_iter"
            warnings.warn(message, ConvergenceWarning, stacklevel=4)


def model_options(
    given: dict[str, Any] | None, name: str, used: Collection[str], original: Any
) -> dict[str, Any]:
    """The options that shape the model. Those that only steer the steps get a warning."""
    given = given or {}
    known = original().get_params()
    if unknown := [key for key in given if key not in known]:
        raise ValueError(
            f"{name} has {unknown[0]!r}, which is not a parameter of {original.__name__}"
        )
    original(**given)._validate_params()
    if idle := [key for key in given if key not in used]:
        message = f"{name} {idle} have no effect: every step is solved exactly, on all of the rows"
        warnings.warn(message, UserWarning, stacklevel=4)
    return {key: value for key, value in given.items() if key in used}
