"""Scores by which to choose a strength. Greater is better, as scikit-learn expects."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils.validation import check_consistent_length, column_or_1d

from gwsolve.arguments.arrays import as_vector, require_count
from gwsolve.estimators.task import coordinates, sample_losses
from gwsolve.estimators.wrapped import predictions
from gwsolve.graph.neighbours.knn import knn_graph
from gwsolve.reweighting import require_rule, reweight
from gwsolve.rules.base import Rule


@dataclass(frozen=True)
class _WorstCaseScorer:
    rule: Rule
    n_neighbors: int

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        y, classes = column_or_1d(y), None
        if is_classifier(estimator):
            classes = np.union1d(estimator.classes_, y)
            y = np.searchsorted(classes, y)
        losses = sample_losses(y, predictions(estimator, X, classes))
        graph = knn_graph(coordinates(X), self.n_neighbors) if self.rule.needs_graph else None
        return -reweight(losses, self.rule, graph=graph, base_weights=sample_weight).risk


def worst_case_scorer(rule: Rule, *, n_neighbors: int = 10) -> Any:
    """A ``scoring=`` callable: minus the reweighted squared error, or log loss, of held-out rows.

    With `Huber` or `MedianOfMeans` it is a cross-validation score that outliers cannot sway.
    A rule that needs a graph gets one on the held-out rows' features.
    """
    require_rule(rule)
    require_count(n_neighbors, "n_neighbors", 1)
    if rule.get_params().get("random_state", 0) is None:
        # Candidates must be compared on the same blocks.
        rule = rule.with_params(random_state=0)
    return _WorstCaseScorer(rule, n_neighbors)


def worst_group_score(y: Any, y_pred: Any, groups: Any, *, metric: Any = None) -> float:
    """The lowest score over the groups. A missing group label is a group of its own.

    ``metric(y, y_pred)`` is any score for which greater is better. The default is minus the mean
    squared error where either vector has a fractional value, and accuracy otherwise.

    >>> worst_group_score(["a", "a", "b", "b"], ["a", "b", "b", "b"], groups=[0, 0, 1, 1])
    0.5
    """
    check_consistent_length(y, y_pred, groups)
    y, y_pred = column_or_1d(y), column_or_1d(y_pred)
    codes = pd.factorize(column_or_1d(np.asarray(groups, dtype=object)), use_na_sentinel=False)[0]
    if metric is not None:
        return float(min(metric(y[codes == g], y_pred[codes == g]) for g in range(codes.max() + 1)))
    floats = [
        as_vector(v, name) for name, v in (("y", y), ("y_pred", y_pred)) if v.dtype.kind == "f"
    ]
    scores = -((y - y_pred) ** 2) if any((values % 1).any() for values in floats) else y == y_pred
    return float((np.bincount(codes, scores) / np.bincount(codes)).min())
