"""The two estimators."""

import warnings
from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import _safe_indexing, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from gwsolve.arguments.arrays import as_distribution, require_choice, require_count, require_number
from gwsolve.arguments.labels import classes_and_codes
from gwsolve.estimators.adversary import Adversary
from gwsolve.estimators.linear_learner import LinearLearner
from gwsolve.estimators.minimax import Trained, minimax_by_descent, minimax_by_refitting
from gwsolve.estimators.task import Learner, Task
from gwsolve.estimators.two_stage import two_stage, two_stage_recipe
from gwsolve.estimators.wrapped import WrappedLearner
from gwsolve.graph.graph import as_graph
from gwsolve.reweighting import require_rule
from gwsolve.rules.base import Rule
from gwsolve.rules.geometric_wasserstein import GeometricWasserstein

#: Rounds of averaging: enough that a single noisy row cannot draw the weight.
_RECIPE_SMOOTHING = {"minimax": 2, "two-stage": 1}
#: The L1 error of each worst case. An explicit rule's is tighter, to hold its objective to 1e-3.
_RECIPE_TOL, _RULE_TOL = 1e-3, 2e-4


def _delegates(method: str) -> Any:
    return available_if(
        lambda self: (
            self.estimator is None or hasattr(getattr(self, "estimator_", self.estimator), method)
        )
    )


class _DROEstimator(BaseEstimator):
    """
    Parameters
    ----------
    estimator
        Anything whose ``fit`` takes ``sample_weight``, or a pipeline that ends in one.
        ``None`` is least squares or logistic regression.
    rule
        Solved as written. ``None`` is the tuned recipe of the training scheme, which backs off
        rather than do harm.
    training
        ``"minimax"`` minimises the worst case. ``"two-stage"`` fits, reweights once and refits,
        which can remove a spurious correlation.
    n_neighbors
        For the graph on the standardised features, unless ``fit`` is given one.
    smoothing
        Rounds of averaging the losses over neighbours. ``"auto"`` is none for an explicit rule.
    ridge
        The built-in models' penalty on standardised features: ``Ridge``'s alpha, or ``1/C``.
        ``"auto"`` is 1 for the classifier's recipes, and otherwise 0.
    max_iter
        ``None`` allows 1,000 steps for the built-in models and 60 refits for others, or 4 where
        the losses must be cross-validated.
    tol
        Minimax stops when a step promises less than this share of the objective. It gives a
        ``ConvergenceWarning`` if ``max_iter`` or a failed line search stops it first.
    random_state
        Seeds the folds, the neighbour search, and any rule or estimator that has no seed.

    Attributes
    ----------
    estimator_
        The fitted model. Its ``coef_`` and ``intercept_``, if any, are this estimator's too.
    weights_
        The training weights, summing to 1.
    graph_
        The graph on the rows with a positive weight, or ``None`` where none was needed.
    n_iter_
        Steps or refits.
    gap_
        For minimax: how far the worst-case objective may be above its minimum.
    """

    def __init__(
        self,
        estimator: Any = None,
        rule: Rule | None = None,
        *,
        training: str = "minimax",
        n_neighbors: int = 10,
        smoothing: int | str = "auto",
        ridge: float | str = "auto",
        max_iter: int | None = None,
        tol: float = 1e-8,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.rule = rule
        self.training = training
        self.n_neighbors = n_neighbors
        self.smoothing = smoothing
        self.ridge = ridge
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def set_params(self, **params: Any) -> Self:
        nested = [name for name in params if name.startswith("rule__")]
        if nested and params.get("rule", self.rule) is None:
            raise ValueError(f"{nested[0]} needs a rule; pass one, such as rule=KL()")
        if nested:
            # scikit-learn sets these in place, and the rule may be the caller's or a result's.
            params["rule"] = copy(params.get("rule", self.rule))
        super().set_params(**params)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None, graph: Any = None) -> Self:
        """Train. ``graph`` joins the rows of ``X``. A row with zero weight changes nothing."""
        self._check_parameters()
        X, y = self._checked(X, y)
        weights = as_distribution(sample_weight, "sample_weight", y.size)
        kept = np.flatnonzero(weights)
        graph = None if graph is None else as_graph(graph, y.size)
        if kept.size < y.size:
            X, y, graph = _safe_indexing(X, kept), y[kept], graph and graph.subgraph(kept)
        target, classes = self._encode(y)
        seed = (
            0
            if self.random_state is None
            else check_random_state(self.random_state).randint(2**31 - 1)
        )
        total = float(y.size if sample_weight is None else np.asarray(sample_weight, float).sum())
        task = Task(X, target, weights[kept], total, classes, self.n_neighbors, seed, graph)
        learner = self._learner(task)
        fit = self._train(learner)
        if fit.failure:
            gap = "" if np.isnan(fit.gap) else f" with a gap of {fit.gap:.2g}"
            message = f"minimax stopped{gap} because {fit.failure}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.estimator_, self.n_iter_ = learner.export(fit.model), fit.n_iter
        self.weights_ = np.bincount(kept, fit.weights, weights.size)
        self.graph_, self.gap_ = vars(task).get("graph", graph), float(fit.gap)
        return self

    def _check_parameters(self) -> None:
        inner = self.estimator
        if inner is not None and not (hasattr(inner, "fit") and hasattr(inner, "predict")):
            remedy = "; pass a rule as rule=…" if isinstance(inner, Rule) else ", or be None"
            raise TypeError(f"estimator is {inner!r}, but must have fit and predict{remedy}")
        if self.rule is not None:
            require_rule(self.rule)
        require_choice(self.training, "training", tuple(_RECIPE_SMOOTHING))
        require_count(self.n_neighbors, "n_neighbors", 1)
        if self.smoothing != "auto":
            require_count(self.smoothing, "smoothing", 0)
        if self.ridge != "auto":
            require_number(self.ridge, "ridge", "[0, inf)")
        if self.max_iter is not None:
            require_count(self.max_iter, "max_iter", 1)
        require_number(self.tol, "tol", "[0, inf)")
        if not (self.random_state is None or isinstance(self.random_state, np.random.RandomState)):
            require_count(self.random_state, "random_state", 0)

    def _encode(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        return y.astype(np.float64), None

    def _checked(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        is_numeric = isinstance(self, RegressorMixin)
        if self.estimator is None or not hasattr(X, "columns"):
            return validate_data(self, X, y, y_numeric=is_numeric, **self._array_options())
        # The estimator may want the frame's own column types.
        y = validate_data(self, y=y, y_numeric=is_numeric)
        check_consistent_length(validate_data(self, X, skip_check_array=True), y)
        return X, y

    def _array_options(self) -> dict[str, Any]:
        if self.estimator is None:
            return {"accept_sparse": "csr", "dtype": np.float64}
        return {"accept_sparse": "csr", "dtype": None, "ensure_all_finite": False}

    def _learner(self, task: Task) -> Learner:
        if self.estimator is None:
            usual = float(self.rule is None and task.classes is not None)
            return LinearLearner(task, usual if self.ridge == "auto" else float(self.ridge))
        if self.ridge != "auto":
            raise ValueError("ridge is for the built-in models; regularise the estimator itself")
        return WrappedLearner(task, self.estimator)

    def _train(self, learner: Learner) -> Trained:
        is_recipe = self.rule is None
        usual = _RECIPE_SMOOTHING[self.training] if is_recipe else 0
        smoothing = usual if self.smoothing == "auto" else int(self.smoothing)
        if self.training == "two-stage" and is_recipe:
            return two_stage_recipe(learner, smoothing)
        rule = self.rule or GeometricWasserstein()
        adversary = Adversary(
            learner.task, rule, smoothing, _RECIPE_TOL if is_recipe else _RULE_TOL
        )
        if self.training == "two-stage":
            return two_stage(learner, adversary)
        if not (isinstance(learner, LinearLearner) and rule.trains_by_descent):
            return minimax_by_refitting(learner, adversary, self.tol, self.max_iter, is_recipe)
        return minimax_by_descent(learner, adversary, self.tol, self.max_iter, is_recipe)

    def _call(self, method: str, X: Any) -> Any:
        check_is_fitted(self)
        is_passed_on = self.estimator is not None and hasattr(X, "columns")
        options = {"skip_check_array": True} if is_passed_on else self._array_options()
        return getattr(self.estimator_, method)(validate_data(self, X, reset=False, **options))

    def predict(self, X: Any) -> Any:
        """The fitted model's predictions."""
        return self._call("predict", X)

    @property
    def coef_(self) -> Any:
        return self.estimator_.coef_

    @property
    def intercept_(self) -> Any:
        return self.estimator_.intercept_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inner = None if self.estimator is None else get_tags(self.estimator).input_tags
        tags.input_tags.sparse = inner is None or inner.sparse
        tags.input_tags.allow_nan = inner is not None and inner.allow_nan
        return tags


class DRORegressor(RegressorMixin, _DROEstimator):
    __doc__ = f"""A regressor that guards its squared error against a shift in the data.
    {_DROEstimator.__doc__}"""


class DROClassifier(ClassifierMixin, _DROEstimator):
    __doc__ = f"""A classifier that guards its log loss against a shift in the data.
    {_DROEstimator.__doc__}"""

    def _encode(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        self.classes_, codes = classes_and_codes(y)
        return codes, self.classes_

    @_delegates("predict_proba")
    def predict_proba(self, X: Any) -> Any:
        """The fitted model's probabilities, a column for each of ``classes_``."""
        return self._call("predict_proba", X)

    @_delegates("decision_function")
    def decision_function(self, X: Any) -> Any:
        """The fitted model's scores."""
        return self._call("decision_function", X)
