"""The training data, and what any model's predictions on it are worth."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.graph.graph import Graph
from gwsolve.graph.neighbours.knn import knn_graph
from gwsolve.linear.scaling import by_deviation, sparing_rare_columns
from gwsolve.runtime.caching import cached_property
from gwsolve.tables.features import encode_features

#: Each fold costs a fit, and with three a model still sees most of the rows.
_FOLDS = 3
#: Trees give probabilities of exactly 0, whose logarithm would be the only loss that counts.
LEAST_PROBABILITY = 1e-4


class Learner(Protocol):
    """Fits models to a task. Predictions are values, or a row of class probabilities."""

    task: "Task"

    def fit(self, weights: Floats, rows: Any = None) -> Any: ...

    def predict(self, model: Any, rows: Any = None) -> Floats: ...

    def export(self, model: Any) -> Any: ...


@dataclass(eq=False)
class Task:
    """The rows with a positive weight. For classification, ``y`` indexes ``classes``.

    ``groups`` is a code a row. ``validation`` is other features, and their targets as in ``y``.
    """

    X: Any
    y: np.ndarray
    base: Floats
    total: float
    classes: np.ndarray | None
    n_neighbors: int
    seed: int
    given_graph: Graph | None = None
    groups: Indices | None = None
    validation: tuple[Any, np.ndarray] | None = None

    @cached_property
    def coordinates(self) -> Any:
        return coordinates(self.X)

    @cached_property
    def graph(self) -> Graph:
        return self.given_graph or self.neighbours(self.coordinates)

    def neighbours(self, points: Any) -> Graph:
        return knn_graph(points, self.n_neighbors, random_state=self.seed)

    def losses(self, predictions: Floats) -> Floats:
        return sample_losses(self.y, predictions)

    def errors(self, predictions: Floats) -> Floats:
        return sample_errors(self.y, predictions)

    def bounded_losses(self, predictions: Floats) -> Floats:
        """Squared errors, or 1 − P(label), on which a wrong label weighs less than on its log."""
        if self.classes is None:
            return self.losses(predictions)
        return 1 - predictions[np.arange(self.y.size), self.y]

    @cached_property
    def folds(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each has a like share of every class and group. Empty where there are too few rows."""
        largest = self.y.size if self.classes is None else np.bincount(self.y).max()
        if largest < 2 * _FOLDS:
            return []
        keys: list[np.ndarray] = [np.random.default_rng(self.seed).permutation(self.y.size)]
        keys += [] if self.groups is None else [self.groups]
        keys += [] if self.classes is None else [self.y]
        labels = np.empty(self.y.size, np.intp)
        labels[np.lexsort(keys)] = np.arange(self.y.size) % _FOLDS
        folds = [(np.flatnonzero(labels != k), np.flatnonzero(labels == k)) for k in range(_FOLDS)]
        is_varied = all(np.ptp(self.y[train]) > 0 for train, _ in folds)
        return folds if is_varied or self.classes is None else []


def coordinates(X: Any) -> Any:
    """Scaled features whose variances add up to 1. Sparse ones stay sparse, as texts do."""
    if _holds_texts(X):
        X = TfidfVectorizer(token_pattern=r"\w+|[^\w\s]").fit_transform(X)
    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=np.float64)
        X = X[:, np.unique(X.indices) if X.nnz else [0]]
    elif (numbers := _finite_numbers(X)) is not None:
        X = numbers
    else:
        encoded = encode_features(X)
        return encoded / (np.sqrt(encoded.var(axis=0).sum()) or 1.0)
    mass = np.full(X.shape[0], 1 / X.shape[0])
    standard = by_deviation(X, mass)
    scaling = sparing_rare_columns(standard, X, mass)
    varies = np.isfinite(standard.unit)
    total = np.linalg.norm(standard.unit[varies] / scaling.unit[varies]) or 1.0
    if sparse.issparse(X):
        return X @ sparse.diags_array(1 / scaling.unit / total)
    return scaling.apply(X)[:, varies if varies.any() else [0]] / total


def _holds_texts(X: Any) -> bool:
    is_column = isinstance(X, list | tuple) or getattr(X, "ndim", None) == 1
    return is_column and all(isinstance(row, str | bytes) for row in X)


def _finite_numbers(X: Any) -> Floats | None:
    """``None`` for a table with categories, dates or gaps."""
    array = np.asarray(X)
    is_plain = array.ndim == 2 and array.dtype.kind in "biuf" and np.isfinite(array).all()
    return array.astype(np.float64, copy=False) if is_plain else None


def sample_losses(y: np.ndarray, predictions: Floats) -> Floats:
    """Squared error, or the log loss of class probabilities."""
    if predictions.ndim == 1:
        return (predictions - y) ** 2
    return -np.log(np.maximum(predictions[np.arange(y.size), y], LEAST_PROBABILITY))


def sample_errors(y: np.ndarray, predictions: Floats) -> Floats:
    """Squared errors, or 1 for each wrong class."""
    if predictions.ndim == 1:
        return sample_losses(y, predictions)
    return 1.0 * (predictions.argmax(axis=1) != y)


class CrossFit(NamedTuple):
    """A model a fold, and each row's prediction by the one that was fitted without it."""

    models: list[Any]
    predictions: Floats


def cross_fit(learner: Learner, weights: Floats) -> CrossFit:
    """With too few rows to hold any out, one model is fitted to them all."""
    folds = [fold for fold in learner.task.folds if weights[fold[0]].any()]
    if len(folds) < _FOLDS:
        model = learner.fit(weights)
        return CrossFit([model], learner.predict(model))
    models = [learner.fit(weights, train) for train, _ in folds]
    parts = [learner.predict(model, test) for model, (_, test) in zip(models, folds, strict=True)]
    order = np.argsort(np.concatenate([test for _, test in folds]))
    return CrossFit(models, np.concatenate(parts)[order])


def held_out(learner: Learner, weights: Floats) -> Floats:
    return cross_fit(learner, weights).predictions
