"""Linear classification that ignores mislabelled rows, far ones above all."""

from dataclasses import replace
from itertools import combinations
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import ClassifierMixin, _fit_context
from sklearn.linear_model import SGDClassifier
from sklearn.multiclass import OneVsOneClassifier
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from gwsolve.arguments.arrays import Floats
from gwsolve.arguments.labels import classes_and_codes
from gwsolve.robust.alternation import Alternation, Outcome, RobustEstimator, model_options
from gwsolve.robust.leverage import Leverage, sample_of
from gwsolve.robust.linear import CLASS_LOSSES, PENALTY_OPTIONS, Design, LinearModel, log_loss
from gwsolve.robust.weighting import Limits, Weighting

#: Log losses at which a row starts to lose weight and has none, for classes of equal size.
_SUSPECT, _OUTLYING = 4.0, 7.0


class RobustWeightedClassifier(ClassifierMixin, RobustEstimator):
    """Alternates between weights that are small for outliers and Newton steps on the weighted loss.

    The parameters and attributes are described in docs/robust.md.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = (
        RobustEstimator._parameter_constraints
        | {
            "loss": [StrOptions(set(CLASS_LOSSES))],
            "sgd_args": [dict, None],
            "multi_class": [StrOptions({"ovr", "ovo", "binary"})],
            "n_jobs": [Integral, None],
        }
    )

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

    @_fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        codes = self._encode(y)
        options = model_options(
            self.sgd_args, "sgd_args", [*PENALTY_OPTIONS, "class_weight"], SGDClassifier
        )
        weighting, loop = self._setup()
        rng = np.random.default_rng(weighting.seed)
        design = Design.of(X, options, 1 / y.size, rng)
        leverage = _class_leverage(design, codes, rng)
        emphasis = (
            compute_sample_weight(options["class_weight"], y)
            if options.get("class_weight")
            else None
        )

        def fit_pair(rows: Any, positive: int) -> tuple[LinearModel, Outcome]:
            signs = np.where(codes[rows] == positive, 1.0, -1.0)
            model = LinearModel(design.subset(rows), signs, log_loss)
            model.emphasis = None if emphasis is None else emphasis[rows]
            return _fit_binary(model, leverage.subset(rows), self.loss, weighting, loop)

        pairs = self._pairs(codes)
        fits = Parallel(self.n_jobs, prefer="threads")(delayed(fit_pair)(*pair) for pair in pairs)
        self._record(
            _combined([rows for rows, _ in pairs], [outcome for _, outcome in fits], y.size)
        )
        slopes, intercepts = zip(
            *(design.coefficients(model.parameters) for model, _ in fits), strict=True
        )
        self.coef_, self.intercept_ = np.array(slopes), np.array(intercepts)
        self.base_estimator_ = self._exported(options)
        return self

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
            fitted = SGDClassifier("log_loss" if self.loss == "log" else self.loss, **options)
            fitted.coef_, fitted.intercept_ = self.coef_[rows], self.intercept_[rows]
            fitted.classes_, fitted.n_features_in_ = classes, self.n_features_in_
            return fitted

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
        return self._call("predict", X)

    def decision_function(self, X: Any) -> Any:
        return self._call("decision_function", X)

    @available_if(
        lambda self: (
            self.loss in ("log_loss", "log", "modified_huber") and self.multi_class != "ovo"
        )
    )
    def predict_proba(self, X: Any) -> Any:
        return self._call("predict_proba", X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.multi_class != "binary"
        return tags


def _class_leverage(design: Design, codes: np.ndarray, rng: np.random.Generator) -> Leverage:
    """A class that lies apart from the bulk is judged from its own centre, so it is not all far."""
    overall = Leverage.of(design.features, design.is_continuous, rng)
    distance, inner = overall.distance.copy(), overall.inner.copy()
    for code in range(codes.max() + 1):
        rows = np.flatnonzero(codes == code)
        if inner[rows].mean() < 0.2:
            points = design.features[rows]
            own = Leverage.of(points - np.median(points, axis=0), design.is_continuous, rng)
            distance[rows], inner[rows] = own.distance, own.inner
    return Leverage(distance, inner)


def _fit_binary(
    model: LinearModel, leverage: Leverage, loss: str, weighting: Weighting, loop: Alternation
) -> tuple[LinearModel, Outcome]:
    signs, rng = model.y, np.random.default_rng(weighting.seed)
    priors = {sign: float(np.mean(signs == sign)) for sign in (-1, 1)}
    # Start on the inner rows, with each class at its true share.
    parts = [
        sample_of(np.flatnonzero(leverage.inner & (signs == sign)), rng, 1500) for sign in priors
    ]
    shares = np.concatenate(
        [
            np.full(part.size, prior / part.size)
            for part, prior in zip(parts, priors.values(), strict=True)
        ]
    )
    rows = np.concatenate(parts)
    design = model.design.subset(rows)
    start = LinearModel(
        replace(design, ridge=max(design.ridge, 0.3 / rows.size)), signs[rows], log_loss
    )
    Alternation(30, 0.05, 5).run(start, lambda _: shares)
    model.move(start.parameters)
    # A rare class is a surprise wherever it appears, so its rows get that much more room.
    room = np.where(signs > 0, *(max(-np.log(2 * priors[sign]), 0.0) for sign in (1, -1)))
    limits = Limits(_SUSPECT + room, _OUTLYING + room)

    def weigh(losses: Floats) -> Floats:
        return (
            weighting.automatic(losses, limits) * leverage.trusted(losses <= np.log(2) + room)
            + 1e-300
        )

    outcome = loop.run(model, weigh)
    if CLASS_LOSSES[loss] is log_loss and weighting.is_automatic:
        return model, outcome
    return model.continued(CLASS_LOSSES[loss], weighting, loop, outcome)


def _combined(subsets: list[Any], outcomes: list[Outcome], size: int) -> Outcome:
    """A row is as doubtful as it is in any of the binary problems."""
    weights = np.ones(size)
    for rows, outcome in zip(subsets, outcomes, strict=True):
        weights[rows] = np.minimum(weights[rows], outcome.weights / outcome.weights.max())
    n_iter = max(outcome.n_iter for outcome in outcomes)
    return Outcome(weights + 1e-300, n_iter, all(outcome.converged for outcome in outcomes))
