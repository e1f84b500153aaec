"""Any scikit-learn estimator that takes sample weights, as a learner."""

from inspect import signature
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object, process_routing

from gwsolve.arguments.arrays import Floats
from gwsolve.estimators.task import Task


class WrappedLearner:
    """``fit_params`` go to every fit. Those with an item a row are cut to the rows that it sees."""

    def __init__(self, task: Task, estimator: Any, fit_params: dict[str, Any]) -> None:
        self.task, self.is_routed = task, _routes_everything(estimator, fit_params)
        prefix = "" if self.is_routed else _path_to_model(estimator)
        self.keyword = prefix + "sample_weight"
        self.fit_params = {
            name if "__" in name else prefix + name: value for name, value in fit_params.items()
        }
        self.estimator = clone(estimator)
        # Every refit must differ by its weights alone.
        unseeded = [
            name
            for name, value in self.estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        self.estimator.set_params(**dict.fromkeys(unseeded, task.seed))

    def fit(self, weights: Floats, rows: Any = None) -> Any:
        task, chosen = self.task, slice(None) if rows is None else rows
        y = task.y if task.classes is None else task.classes[task.y]
        # The weights keep their total, so that the estimator's regularisation keeps its meaning.
        scale = task.total * task.base[chosen].sum() / weights[chosen].sum()
        options = rows_of_params(self.fit_params, rows, task.y.size)
        options[self.keyword] = scale * weights[chosen]
        with config_context(enable_metadata_routing=self.is_routed):
            return clone(self.estimator).fit(self._features(rows), y[chosen], **options)

    def predict(self, model: Any, rows: Any = None) -> Floats:
        return predictions(model, self._features(rows), self.task.classes)

    def export(self, model: Any) -> Any:
        return model

    def _features(self, rows: Any) -> Any:
        return self.task.X if rows is None else _safe_indexing(self.task.X, rows)


def predictions(model: Any, X: Any, classes: np.ndarray | None) -> Floats:
    """Values, or a probability for each of the sorted ``classes``, from whatever a model offers."""
    if classes is None:
        return np.asarray(model.predict(X), np.float64).ravel()
    if hasattr(model, "predict_proba"):
        known = model.predict_proba(X)
    elif hasattr(model, "decision_function"):
        scores = model.decision_function(X)
        known = softmax(scores, axis=1) if scores.ndim == 2 else expit(np.outer(scores, [-1, 1]))
    else:
        known = np.asarray(model.predict(X))[:, None] == model.classes_
    probabilities = np.zeros((len(known), classes.size))
    probabilities[:, np.searchsorted(classes, model.classes_)] = known
    return probabilities


def rows_of_params(params: dict[str, Any], rows: Any, size: int) -> dict[str, Any]:
    """As in scikit-learn's searches, an array or list of ``size`` items has one for each row."""

    def has_an_item_a_row(value: Any) -> bool:
        shape = (len(value),) if isinstance(value, list) else getattr(value, "shape", ())
        return rows is not None and shape[:1] == (size,)

    return {
        name: _safe_indexing(value, rows) if has_an_item_a_row(value) else value
        for name, value in params.items()
    }


def final_model(fitted: Any) -> Any:
    """The model at the end of any pipelines and searches."""
    if isinstance(fitted, Pipeline):
        return final_model(fitted[-1])
    return final_model(fitted.best_estimator_) if hasattr(fitted, "best_estimator_") else fitted


def _routes_everything(estimator: Any, fit_params: dict[str, Any]) -> bool:
    """Whether metadata routing is on, and the estimator's parts all say what they take.

    Otherwise it is fitted as without routing, and so a scaler need not decline the weights.
    """
    if not get_config()["enable_metadata_routing"]:
        return False
    try:
        if not isinstance(routing := get_routing_for_object(estimator), MetadataRouter):
            return False
        process_routing(estimator, "fit", sample_weight=np.ones(1), **fit_params)
    except (UnsetMetadataPassedError, TypeError, NotImplementedError):
        return False
    return bool(routing.consumes("fit", ["sample_weight"]))


def _path_to_model(estimator: Any) -> str:
    """The prefix, such as ``"step__"``, of the arguments of ``fit`` that reach the model."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_path_to_model(last)}"
    accepted = signature(estimator.fit).parameters
    if "sample_weight" in accepted:
        return ""
    if not any(each.kind == each.VAR_KEYWORD for each in accepted.values()):
        raise ValueError(
            f"{type(estimator).__name__}.fit takes no sample_weight; choose an estimator that does"
        )
    # A search, or a transformer of targets, hands its arguments to the estimator inside it.
    inner = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
    return _path_to_model(inner) if hasattr(inner, "fit") else ""
