"""What the three estimators share: parameters, their checks, and fitted attributes."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from gwsolve.arguments.arrays import require_choice, require_count, require_number
from gwsolve.robust.detection.subsets import RowCopies
from gwsolve.robust.fitting.alternation import Alternated, Alternation
from gwsolve.robust.fitting.weighting import Weighting, inliers

PARAMETERS = """weighting : {"huber", "mom"}
        Huber's weights, or the median of means.
    max_iter : int
        The most rounds of weighing and refitting. Reaching it gives a ``ConvergenceWarning``.
    c : float, optional
        For ``"huber"``. ``None`` lets the data show where outliers begin, and gives those no
        weight. A number gives the weights ``min(1, c/|loss − μ|)``: take it near the standard
        deviation of the inliers' losses. A huge one is the ordinary fit.
    k : int, optional
        For ``"mom"``. ``None`` is the number of outliers that the data show. A number splits the
        rows into ``2k + 1`` blocks ten times, and keeps the blocks at or below the median: take it
        at least the number of outliers. 0 is the ordinary fit.
    tol : float or None
        Stop when a step is below this many times the noise. ``None`` runs to ``max_iter``.
    n_iter_no_change : int
        Stop, too, when the steps have not shrunk for this many rounds.
    verbose : int
        If not 0, print each round's step.
    random_state : int, RandomState or None
        Seeds the subsamples, the starts and the blocks."""

ATTRIBUTES = """weights_ : ndarray of shape (n_samples,)
        Each row's share of the fit, its sample weight included. They sum to 1.
    inlier_mask_ : ndarray of bool, shape (n_samples,)
        False for the rows that the fit all but ignored: those with less than a twentieth of the
        mean weight, sample weights aside, and those with a sample weight of 0.
    n_iter_ : int
        The rounds taken.
    base_estimator_ : estimator
        A fitted scikit-learn estimator that predicts the same."""


class RobustEstimator(BaseEstimator):
    weighting: str
    max_iter: int
    c: float | None
    k: int | None
    tol: float | None
    n_iter_no_change: int
    verbose: int
    random_state: Any

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # Version 0.1.0 stored no mask.
        if "weights_" in state and "inlier_mask_" not in state:
            self.inlier_mask_ = inliers(self.weights_)

    def _setup(self) -> tuple[Weighting, Alternation]:
        self._check_parameters()
        unused, other = ("k", "mom") if self.weighting == "huber" else ("c", "huber")
        if getattr(self, unused):
            message = f"{unused} has no effect here; it is for weighting={other!r}"
            warnings.warn(message, UserWarning, stacklevel=3)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        loop = Alternation(self.max_iter, self.tol, self.n_iter_no_change, self.verbose)
        return Weighting(self.weighting, self.c, self.k, seed), loop

    def _check_parameters(self) -> None:
        require_choice(self.weighting, "weighting", ("huber", "mom"))
        require_count(self.max_iter, "max_iter", 1)
        require_count(self.n_iter_no_change, "n_iter_no_change", 1)
        if self.c is not None:
            require_number(self.c, "c", "(0, inf]")
        if self.k is not None:
            require_count(self.k, "k", 0)
        if self.tol is not None:
            require_number(self.tol, "tol", "[0, inf)")
        if not isinstance(self.verbose, bool | np.bool_):
            require_count(self.verbose, "verbose", 0)
        if not isinstance(self.random_state, np.random.RandomState | None):
            require_count(self.random_state, "random_state", 0)

    def _record(self, outcome: Alternated, copies: RowCopies) -> None:
        weights = copies.gathered(outcome.weights)
        self.weights_, self.n_iter_ = weights / weights.sum(), outcome.n_iter
        # The median of means may treat a row's copies differently, so they vote.
        self.inlier_mask_ = copies.gathered(2.0 * inliers(outcome.weights) - 1) > 0
        if not outcome.converged and self.tol is not None:
            message = f"the fit had not settled after max_iter={self.max_iter}; raise max_iter"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
