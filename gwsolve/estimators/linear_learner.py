"""The built-in models: least squares, and logistic regression for two classes or more."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.linear_model import LinearRegression, LogisticRegression

from gwsolve.arguments.arrays import Floats
from gwsolve.estimators.task import Task
from gwsolve.linear.basis import Basis
from gwsolve.linear.export import as_fitted
from gwsolve.linear.losses import log_loss, multinomial_loss, squared_error
from gwsolve.linear.penalty import Penalty
from gwsolve.numerics.descent import descend

#: These keep the slopes finite where all of the classes can be separated, and where some can.
_LEAST_RIDGE, _OVERLAP_RIDGE = 1e-6, 1e-11
#: The logistic loss's curvature is at most 1/4, and far less on a good fit.
_LOGISTIC_CURVATURE = 0.1
#: Fits bound the minimax optimum, so they are solved far more finely than it is.
_TOLERANCE, _STEPS = 1e-11, 2000
#: A fit on a fold is only compared with others, by errors far noisier than this.
_FOLD_TOLERANCE = 1e-7
#: Squared errors below this share of the squared targets are rounding.
_ROUNDING = 1e-28


class LinearLearner:
    """A model is a flat parameter vector. ``alpha`` is as in ``Ridge``, or ``1/C``."""

    def __init__(self, task: Task, alpha: float) -> None:
        self.task = task
        is_regression = task.classes is None
        self.outputs = 1 if task.classes is None or task.classes.size == 2 else task.classes.size
        self.curvature = 2.0 if is_regression else _LOGISTIC_CURVATURE
        # The penalty is half of this times the squared scaled slopes.
        self.ridge = (
            2 * alpha / task.total if is_regression else max(alpha / task.total, _LEAST_RIDGE)
        )
        self.basis = Basis(task.X, task.base, self.ridge / self.curvature)
        self.origin = np.zeros((self.basis.lengths.size, self.outputs))
        self.floor = 0.0
        if is_regression:
            self.origin[0] = task.base @ task.y
            self.floor = _ROUNDING * float(task.base @ task.y**2)
        self.latest = np.zeros(self.origin.size)
        if not (is_regression or alpha) and task.errors(self.predict(self.fit(task.base))).any():
            self.ridge = _OVERLAP_RIDGE

    def fit(self, weights: Floats, rows: Any = None) -> Floats:
        if rows is not None:
            weights = np.bincount(rows, weights[rows], weights.size) / weights[rows].sum()
        tolerance = _TOLERANCE if rows is None else _FOLD_TOLERANCE
        self.latest = descend(
            partial(self.weighted, weights), self.latest, tolerance, _STEPS, self.floor
        )[0].point
        return self.latest

    def weighted(self, weights: Floats, model: Floats) -> tuple[float, Floats]:
        """The weighted loss plus the penalty, and its gradient."""
        losses, slopes = self.losses_and_slopes(model)
        penalty, gradient = self.penalty_and_gradient(model, weights, slopes)
        return float(weights @ losses) + penalty, gradient

    def parameters(self, model: Floats) -> Floats:
        return self.origin + model.reshape(self.origin.shape) / np.sqrt(self.curvature)

    def losses_and_slopes(self, model: Floats) -> tuple[Floats, Floats]:
        """Each sample's loss, and its derivative in the sample's scores."""
        scores, y = self.basis.scores(self.parameters(model)), self.task.y
        if self.task.classes is None:
            terms = squared_error(scores[:, 0], y)
        elif self.outputs == 1:
            terms = log_loss(scores[:, 0], 2.0 * y - 1)
        else:
            terms = multinomial_loss(scores, y)
        return terms.losses, terms.slopes.reshape(scores.shape)

    def penalty_and_gradient(
        self, model: Floats, weights: Floats, slopes: Floats
    ) -> tuple[float, Floats]:
        """The ridge penalty, and the gradient of the weighted loss plus that penalty."""
        parameters, penalty = self.parameters(model), Penalty(self.basis.lengths, self.ridge)
        gradient = self.basis.pull_back(weights[:, None] * slopes) + penalty.curvature * parameters
        return penalty.value(parameters), gradient.ravel() / np.sqrt(self.curvature)

    def predict(self, model: Floats, rows: Any = None) -> Floats:
        scores = self.basis.scores(self.parameters(model))[slice(None) if rows is None else rows]
        if self.task.classes is None:
            return scores[:, 0]
        if self.outputs == 1:
            return expit(scores * [-1.0, 1.0])
        return softmax(scores, axis=1)

    def export(self, model: Floats) -> Any:
        """A fitted scikit-learn estimator that predicts the same."""
        slopes, intercepts = self.basis.coefficients(self.parameters(model))
        if self.task.classes is None:
            return as_fitted(LinearRegression(), slopes[0], float(intercepts[0]))
        return as_fitted(LogisticRegression(), slopes, intercepts, self.task.classes)
