"""Any scikit-learn estimator that takes sample weights, as a learner."""

from inspect import signature
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from gwsolve.arguments.arrays import Floats
from gwsolve.estimators.task import Task


class WrappedLearner:
    def __init__(self, task: Task, estimator: Any) -> None:
        self.task, self.keyword = task, weight_keyword(estimator)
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
        options = {self.keyword: scale * weights[chosen]}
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


def weight_keyword(estimator: Any) -> str:
    """The argument of ``fit`` that carries sample weights."""
    if isinstance(estimator, Pipeline) and not get_config()["enable_metadata_routing"]:
        name, last = estimator.steps[-1]
        return f"{name}__{weight_keyword(last)}"
    accepted = signature(estimator.fit).parameters.values()
    if not any(each.name == "sample_weight" or each.kind == each.VAR_KEYWORD for each in accepted):
        raise ValueError(
            f"{type(estimator).__name__}.fit takes no sample_weight; choose an estimator that does"
        )
    return "sample_weight"
