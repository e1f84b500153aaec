"""Linear classification that ignores mislabelled rows, far ones above all."""

from itertools import combinations
from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import ClassifierMixin
from sklearn.linear_model import SGDClassifier
from sklearn.multiclass import OneVsOneClassifier
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from gwsolve.arguments.arrays import Floats, require_choice
from gwsolve.arguments.labels import classes_and_codes
from gwsolve.linear.export import as_fitted
from gwsolve.linear.losses import MARGIN_LOSSES, log_loss
from gwsolve.linear.newton import NewtonModel
from gwsolve.robust.common import ATTRIBUTES, PARAMETERS, RobustEstimator
from gwsolve.robust.detection.subsets import RowCopies
from gwsolve.robust.fitting.alternation import Alternated
from gwsolve.robust.fitting.classification import class_leverage, combined, robust_classification
from gwsolve.robust.options import PENALTY_OPTIONS, linear_design, model_options


class RobustWeightedClassifier(ClassifierMixin, RobustEstimator):
    __doc__ = f"""Linear classification that ignores mislabelled rows, far ones above all.

    It starts on the central rows of each class, then alternates between weights that are small
    for outliers and Newton steps on the weighted loss. The features need no scaling, but must be
    dense and complete.

    Parameters
    ----------
    {PARAMETERS}
    loss : {{"log_loss", "log", "hinge", "squared_hinge", "modified_huber"}}
        As in ``SGDClassifier``.
    sgd_args : dict, optional
        ``alpha``, ``penalty``, ``l1_ratio``, ``fit_intercept`` and ``class_weight``, as in
        ``SGDClassifier``. Without them the penalty is that of ``LogisticRegression(C=1)`` on
        scaled features. Step-size options give a warning, because each step is exact.
    multi_class : {{"ovr", "ovo", "binary"}}
        One binary problem a class, or one a pair of classes. ``"binary"`` refuses more than two.
    n_jobs : int or None
        Threads for the binary problems.

    Attributes
    ----------
    coef_ : ndarray of shape (n_problems, n_features)
        The slopes of each binary problem.
    intercept_ : ndarray of shape (n_problems,)
        Their intercepts.
    classes_ : ndarray
        The sorted labels.
    {ATTRIBUTES}
    """

    def __init__(
        self,
        weighting: str = "huber",
        max_iter: int = 100,
        c: float | None = None,
        k: int | None = None,
        loss: str = "log_loss",
        sgd_args: dict[str, Any] | None = None,
        multi_class: str = "ovr",
        n_jobs: int | None = 1,
        tol: float | None = 1e-3,
        n_iter_no_change: int = 10,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.weighting = weighting
        self.max_iter = max_iter
        self.c = c
        self.k = k
        self.loss = loss
        self.sgd_args = sgd_args
        self.multi_class = multi_class
        self.n_jobs = n_jobs
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. A row with a ``sample_weight`` of 2 counts as two such rows."""
        weighting, loop = self._setup()
        used = [*PENALTY_OPTIONS, "class_weight"]
        options = model_options(self.sgd_args, "sgd_args", used, SGDClassifier)
        X, y = validate_data(self, X, y, dtype=np.float64)
        copies, rng = RowCopies.of(sample_weight, y.size), np.random.default_rng(weighting.seed)
        X, y = X[copies.rows], y[copies.rows]
        codes, emphasis = self._encode(y), _emphasis(y, copies, options.get("class_weight"))
        design, is_continuous = linear_design(X, options, rng, usual_ridge=1 / copies.total)
        leverage = class_leverage(design.features, is_continuous, codes, rng)

        def fit_pair(rows: Any, positive: int) -> tuple[Floats, Alternated]:
            signs = np.where(codes[rows] == positive, 1.0, -1.0)
            model = NewtonModel(design.subset(rows), signs, log_loss)
            model.emphasis = None if emphasis is None else emphasis[rows]
            outcome = robust_classification(model, leverage.subset(rows), weighting, loop)
            if MARGIN_LOSSES[self.loss] is not log_loss or not weighting.is_automatic:
                model = model.under(MARGIN_LOSSES[self.loss])
                outcome = weighting.continued(model, loop, outcome)
            return model.parameters, outcome

        pairs = self._pairs(codes)
        fits = Parallel(self.n_jobs, prefer="threads")(delayed(fit_pair)(*pair) for pair in pairs)
        parameters, outcomes = zip(*fits, strict=True)
        self._record(combined([rows for rows, _ in pairs], outcomes, y.size), copies)
        slopes, intercepts = zip(*map(design.coefficients, parameters), strict=True)
        self.coef_, self.intercept_ = np.array(slopes), np.array(intercepts)
        self.base_estimator_ = self._exported(options)
        return self

    def _check_parameters(self) -> None:
        super()._check_parameters()
        require_choice(self.loss, "loss", tuple(MARGIN_LOSSES))
        require_choice(self.multi_class, "multi_class", ("ovr", "ovo", "binary"))
        if not isinstance(self.n_jobs, Integral | None):
            raise TypeError(f"n_jobs must be a whole number or None, not {self.n_jobs!r}")

    def _encode(self, y: np.ndarray) -> np.ndarray:
        self.classes_, codes = classes_and_codes(y)
        if self.multi_class == "binary" and self.classes_.size > 2:
            raise ValueError(
                f"Only binary classification is supported with multi_class='binary', but y has "
                f"{self.classes_.size} classes; use 'ovr' or 'ovo'"
            )
        return codes

    def _pairs(self, codes: np.ndarray) -> list[tuple[Any, int]]:
        """The rows and the positive class of each binary problem."""
        count = self.classes_.size
        if count == 2 or self.multi_class == "ovr":
            return [(slice(None), positive) for positive in range(count == 2, count)]
        return [
            (np.flatnonzero((codes == a) | (codes == b)), b)
            for a, b in combinations(range(count), 2)
        ]

    def _exported(self, options: dict[str, Any]) -> Any:
        def linear(rows: Any, classes: np.ndarray) -> Any:
            unfitted = SGDClassifier("log_loss" if self.loss == "log" else self.loss, **options)
            return as_fitted(unfitted, self.coef_[rows], self.intercept_[rows], classes)

        if self.classes_.size == 2 or self.multi_class == "ovr":
            return linear(slice(None), self.classes_)
        voters = [linear([pair], np.arange(2)) for pair in range(len(self.coef_))]
        fitted = OneVsOneClassifier(voters[0])
        fitted.estimators_, fitted.classes_ = voters, self.classes_
        fitted.pairwise_indices_, fitted.n_features_in_ = None, self.n_features_in_
        return fitted

    def _call(self, method: str, X: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.base_estimator_, method)(
            validate_data(self, X, reset=False, dtype=np.float64)
        )

    def predict(self, X: Any) -> Any:
        """The class of each row."""
        return self._call("predict", X)

    def decision_function(self, X: Any) -> Any:
        """Each row's score: one for two classes, and otherwise one a class."""
        return self._call("decision_function", X)

    @available_if(
        lambda self: (
            self.loss in ("log_loss", "log", "modified_huber") and self.multi_class != "ovo"
        )
    )
    def predict_proba(self, X: Any) -> Any:
        """Each row's probabilities, a column for each of ``classes_``."""
        return self._call("predict_proba", X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.multi_class != "binary"
        return tags


def _emphasis(y: np.ndarray, copies: RowCopies, class_weight: Any) -> Floats | None:
    if not class_weight:
        return copies.emphasis
    emphasis = np.ones(y.size) if copies.emphasis is None else copies.emphasis
    if class_weight == "balanced":
        codes = np.unique(y, return_inverse=True)[1]
        totals = np.bincount(codes, emphasis)
        return emphasis * (totals.mean() / totals)[codes]
    return emphasis * compute_sample_weight(class_weight, y)
