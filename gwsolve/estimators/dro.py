"""The two estimators."""

import warnings
from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from gwsolve.arguments.arrays import require_choice, require_count, require_number
from gwsolve.estimators.fit_arguments import checked_features, prepared
from gwsolve.estimators.frames import encoded
from gwsolve.estimators.linear_learner import LinearLearner
from gwsolve.estimators.recipes import SCHEMES, recipe_for
from gwsolve.estimators.recipes.settings import Settings
from gwsolve.estimators.task import Learner, Task
from gwsolve.estimators.training_report import Trained
from gwsolve.estimators.wrapped import WrappedLearner, final_model, rows_of_params
from gwsolve.rules.base import Rule
from gwsolve.samples import require_rule

#: What an estimator that gwsolve 0.1.0 stored lacks: parameters, and attributes if it is fitted.
_NEW_PARAMETERS = {"max_cost": None, "verbose": False}
_NEW_ATTRIBUTES = {"encoder_": None, "report_": None}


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
        Anything whose ``fit`` takes ``sample_weight``, or a pipeline or search that ends in one.
        ``None`` is least squares or logistic regression, and takes a frame's categories and gaps.
    rule
        Solved as written. With ``None``, held-out rows choose the weights, in at most 25 fits.
    training
        ``"minimax"`` minimises the worst case. ``"two-stage"`` fits, reweights once and refits,
        which can remove a spurious correlation.
    max_cost
        The most to pay on the held-out mean: in accuracy, or as a share of the RMSE. ``None`` is
        0.01 or 0.02. It is no limit with ``groups``, ``validation`` or a ``rule``, or where
        two-stage training finds a spurious correlation.
    n_neighbors
        For the graph on the standardised features, unless ``fit`` is given one. Here and for
        ``ridge``, a column that is nearly always zero is not scaled up.
    smoothing
        Rounds of averaging the losses over neighbours. ``"auto"`` is none for an explicit rule.
    ridge
        The built-in models' penalty on standardised features: ``Ridge``'s alpha, or ``1/C``.
        ``"auto"`` is 1 for the classifier's recipes, and otherwise 0.
    max_iter
        ``None`` allows 7 rounds of three fits. With a rule, it allows 1,000 steps for the built-in
        models and 60 refits for others, or 4 where the losses must be cross-validated.
    tol
        Under a rule, minimax stops when a step promises less than this share of the objective.
        It warns if ``max_iter`` or a failed line search stops it first.
    random_state
        Seeds the folds, the neighbour search, and any rule or estimator that has no seed.
    verbose
        Print each round, and the report, to standard error.

    Attributes
    ----------
    estimator_
        The fitted model. Its ``coef_``, ``intercept_`` and ``feature_importances_``, or those of
        its last step, are this estimator's too.
    report_
        The mean and the worst case, before and after, and whether the ordinary fit was kept.
    encoder_
        What turns a data frame into a built-in model's features, or ``None``. Its
        ``get_feature_names_out()`` names the coefficients.
    weights_
        The training weights, summing to 1.
    graph_
        The graph on the rows with a positive weight, or ``None`` where none was needed.
    n_iter_
        Rounds, steps or refits.
    gap_
        For minimax under a rule: how far the worst-case objective may be above its minimum.
    """

    def __init__(
        self,
        estimator: Any = None,
        rule: Rule | None = None,
        *,
        training: str = "minimax",
        max_cost: float | None = None,
        n_neighbors: int = 10,
        smoothing: int | str = "auto",
        ridge: float | str = "auto",
        max_iter: int | None = None,
        tol: float = 1e-8,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.rule = rule
        self.training = training
        self.max_cost = max_cost
        self.n_neighbors = n_neighbors
        self.smoothing = smoothing
        self.ridge = ridge
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose

    def __setstate__(self, state: dict[str, Any]) -> None:
        lacking = _NEW_PARAMETERS | (_NEW_ATTRIBUTES if "estimator_" in state else {})
        super().__setstate__(lacking | state)

    def set_params(self, **params: Any) -> Self:
        nested = [name for name in params if name.startswith("rule__")]
        if nested and params.get("rule", self.rule) is None:
            raise ValueError(f"{nested[0]} needs a rule; pass one, such as rule=KL()")
        if nested:
            # scikit-learn sets these in place, and the rule may be the caller's or a result's.
            params["rule"] = copy(params.get("rule", self.rule))
        super().set_params(**params)
        return self

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        graph: Any = None,
        *,
        groups: Any = None,
        validation: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Train.

        Parameters
        ----------
        X, y, sample_weight
            As for any estimator. A row with zero weight changes nothing.
        graph
            Joins the rows of ``X``. Under cross-validation it must be a `Graph`.
        groups
            A label a row, several columns of them, or names of columns of ``X``. The aim is then
            the worst group's error, and a ``rule`` acts on the groups. ``predict`` needs none.
        validation
            A pair ``(X, y)`` of rows like those to be predicted. Their error chooses the strength.
        **fit_params
            Passed to every fit of ``estimator``, such as ``eval_set``.
        """
        self._check_parameters()
        if groups is not None and self.rule is not None and self.rule.needs_graph:
            raise ValueError(
                f"{self.rule!r} moves weight along a graph, so it takes no groups; "
                "leave rule out, or use one such as KL or ChiSquare"
            )
        task, is_kept, encoder = prepared(
            self,
            X,
            y,
            sample_weight=sample_weight,
            graph=graph,
            groups=groups,
            validation=validation,
        )
        if not is_kept.all():
            fit_params = rows_of_params(fit_params, np.flatnonzero(is_kept), is_kept.size)
        learner = self._learner(task, fit_params)
        trained = self._train(learner)
        self.estimator_, self.encoder_ = learner.export(trained.model), encoder
        self.report_, self.n_iter_, self.gap_ = trained.report, trained.n_iter, float(trained.gap)
        self.weights_ = np.bincount(np.flatnonzero(is_kept), trained.weights, is_kept.size)
        self.graph_ = vars(task).get("graph", task.given_graph)
        if task.classes is not None:
            self.classes_ = task.classes
        return self

    def _train(self, learner: Learner) -> Trained:
        settings = Settings(
            rule=self.rule,
            smoothing=None if self.smoothing == "auto" else int(self.smoothing),
            max_cost=self.max_cost,
            max_iter=self.max_iter,
            tol=self.tol,
            verbose=bool(self.verbose),
        )
        recipe = recipe_for(self.training, self.rule is not None, learner.task.groups is not None)
        trained = recipe.train(learner, settings)
        if trained.failure:
            gap = "" if np.isnan(trained.gap) else f" with a gap of {trained.gap:.2g}"
            message = f"minimax stopped{gap} because {trained.failure}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        if trained.warning:
            warnings.warn(trained.warning, stacklevel=3)
        settings.say(str(trained.report))
        return trained

    def _check_parameters(self) -> None:
        inner = self.estimator
        if inner is not None and not (hasattr(inner, "fit") and hasattr(inner, "predict")):
            remedy = "; pass a rule as rule=…" if isinstance(inner, Rule) else ", or be None"
            raise TypeError(f"estimator is {inner!r}, but must have fit and predict{remedy}")
        if self.rule is not None:
            require_rule(self.rule)
        require_choice(self.training, "training", SCHEMES)
        if self.max_cost is not None:
            require_number(self.max_cost, "max_cost", "[0, inf]")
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

    def _learner(self, task: Task, fit_params: dict[str, Any]) -> Learner:
        if self.estimator is not None:
            if self.ridge != "auto":
                raise ValueError(
                    "ridge is for the built-in models; regularise the estimator itself"
                )
            return WrappedLearner(task, self.estimator, fit_params)
        if fit_params:
            raise TypeError(
                f"fit got {next(iter(fit_params))!r}, which the built-in models do not take; "
                "check its spelling, or pass an estimator that takes it"
            )
        usual = float(self.rule is None and task.classes is not None)
        return LinearLearner(task, usual if self.ridge == "auto" else float(self.ridge))

    def _call(self, method: str, X: Any) -> Any:
        check_is_fitted(self, "estimator_")
        X = checked_features(self, X)
        X = encoded(X, self.encoder_) if self.estimator is None else X
        return getattr(self.estimator_, method)(X)

    def predict(self, X: Any) -> Any:
        """The fitted model's predictions."""
        return self._call("predict", X)

    @property
    def coef_(self) -> Any:
        return final_model(self.estimator_).coef_

    @property
    def intercept_(self) -> Any:
        return final_model(self.estimator_).intercept_

    @property
    def feature_importances_(self) -> Any:
        return final_model(self.estimator_).feature_importances_

    def get_metadata_routing(self) -> Any:
        """This estimator's requests, and those that ``estimator`` makes for other metadata."""
        routing = super().get_metadata_routing()
        inner = None if self.estimator is None else get_routing_for_object(self.estimator)
        for name, alias in inner.fit.requests.items() if isinstance(inner, MetadataRequest) else ():
            if name not in routing.fit.requests:
                routing.fit.add_request(param=name, alias=alias)
        return routing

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
    __doc__ = f"""A classifier that guards its accuracy against a shift in the data.
    {_DROEstimator.__doc__}"""

    @_delegates("predict_proba")
    def predict_proba(self, X: Any) -> Any:
        """The fitted model's probabilities, a column for each of ``classes_``."""
        return self._call("predict_proba", X)

    @_delegates("decision_function")
    def decision_function(self, X: Any) -> Any:
        """The fitted model's scores."""
        return self._call("decision_function", X)
