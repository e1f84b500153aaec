"""Scores by which to choose a strength. Greater is better, as scikit-learn expects."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.validation import column_or_1d

from gwsolve.arguments.arrays import Floats, as_vector, require_choice, require_count
from gwsolve.arguments.groups import Groups, as_groups
from gwsolve.estimators.task import coordinates, sample_losses
from gwsolve.estimators.wrapped import predictions
from gwsolve.graph.neighbours.knn import knn_graph
from gwsolve.reweighting import reweight
from gwsolve.rules.base import Rule
from gwsolve.samples import require_rule

#: Integers with no more distinct values than this, which repeat, are labels whatever their size.
_FEW_CLASSES = 20
#: Codes 0, 1, 2, … fill at least this share of their range, even in a sample that lacks a few.
_CODE_DENSITY = 0.5


@dataclass(unsafe_hash=True)
class _WorstCaseScorer:
    rule: Rule
    n_neighbors: int
    weight_request: bool | str | None = True

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        y, classes = column_or_1d(y), None
        if is_classifier(estimator):
            classes = np.union1d(estimator.classes_, y)
            y = np.searchsorted(classes, y)
        losses = sample_losses(y, predictions(estimator, X, classes))
        graph = knn_graph(coordinates(X), self.n_neighbors) if self.rule.needs_graph else None
        return -reweight(losses, self.rule, graph=graph, base_weights=sample_weight).risk

    def set_score_request(self, *, sample_weight: bool | str | None = True) -> Self:
        """Under metadata routing, take the weights, ignore them, or take those of another name."""
        self.weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner="worst_case_scorer")
        request.score.add_request(param="sample_weight", alias=self.weight_request)
        return request

    def _accept_sample_weight(self) -> bool:
        # Without routing, scikit-learn asks this of each scorer in a dict. It has no public twin.
        return self.weight_request is not False


def worst_case_scorer(rule: Rule, *, n_neighbors: int = 10) -> Any:
    """A ``scoring=`` callable: minus the reweighted squared error, or log loss, of held-out rows.

    Sample weights that a search passes on are the base weights. Under metadata routing the scorer
    asks for them, unless ``set_score_request(sample_weight=False)`` says otherwise.

    Parameters
    ----------
    rule
        With `Huber` or `MedianOfMeans`, outliers cannot sway the score.
    n_neighbors
        A rule that needs a graph gets one on the held-out rows' standardised features.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> from gwsolve import CVaR
    >>> model = DummyRegressor().fit([[0]], [0])
    >>> worst_case_scorer(CVaR(alpha=0.5))(model, [[0], [1]], [1, 3])
    -9.0
    """
    require_rule(rule)
    require_count(n_neighbors, "n_neighbors", 1)
    # Candidates must be compared on the same blocks.
    return _WorstCaseScorer(rule.seeded(0), n_neighbors)


def worst_group_score(
    y: Any, y_pred: Any, groups: Any, *, metric: str | Callable[..., float] | None = None
) -> float:
    """The lowest score over the groups.

    Parameters
    ----------
    y, y_pred
        Targets and predictions, one a row.
    groups
        A label a row, or several columns of them, whose combinations are the groups.
        A missing label is a group of its own.
    metric
        ``"accuracy"``, ``"neg_mean_squared_error"``, or any ``metric(y, y_pred)`` for which greater
        is better. The default never depends on the predictions' values. It is accuracy for text and
        booleans, and where both arguments have an integer type and ``y`` holds codes 0, 1, 2, …
        or at most 20 repeated values. Otherwise it is minus the squared error.

    Returns
    -------
    float
        NaN, with a warning that names the group, if the metric is NaN on any group.

    Examples
    --------
    >>> worst_group_score(["a", "a", "b", "b"], ["a", "b", "b", "b"], groups=[0, 0, 1, 1])
    0.5
    >>> worst_group_score([100, 250, 900], [101, 250, 903], groups=["x", "x", "y"])
    -9.0
    """
    y, y_pred = _as_column(y, "y"), _as_column(y_pred, "y_pred")
    if y_pred.size != y.size:
        raise ValueError(f"y_pred has {y_pred.size} values for {y.size} samples; give one a sample")
    grouping = as_groups(groups, "groups", y.size)
    if callable(metric):
        return _worst_by_metric(y, y_pred, grouping, metric)
    if metric is None:
        metric = "accuracy" if _are_labels(y, y_pred) else "neg_mean_squared_error"
    require_choice(metric, "metric", ("accuracy", "neg_mean_squared_error"))
    if metric == "accuracy":
        scores = _matches(y, y_pred)
    else:
        scores = -((as_vector(y, "y") - as_vector(y_pred, "y_pred")) ** 2)
    return float((np.bincount(grouping.codes, scores) / np.bincount(grouping.codes)).min())


def _as_column(values: Any, name: str) -> np.ndarray:
    column = np.asarray(values)
    if column.size == 0 or column.shape[1:] not in ((), (1,)) or column.ndim == 0:
        raise ValueError(f"{name} must hold one value a sample, but has shape {column.shape}")
    if (missing := np.flatnonzero(pd.isna(column))).size:
        raise ValueError(f"{name}[{missing[0]}] is missing; drop that sample or fill in its value")
    # Numbers in an array of objects are still numbers.
    return pd.Series(column.ravel()).infer_objects().to_numpy()


def _are_labels(y: np.ndarray, y_pred: np.ndarray) -> bool:
    kinds = {y.dtype.kind, y_pred.dtype.kind}
    if not kinds <= set("biuf"):
        return True
    if "f" in kinds:
        return False
    distinct = np.unique(y).astype(float)
    # Counting starts from 0 or 1, or from −1 for the labels ±1.
    are_codes = abs(distinct[0]) <= 1 and distinct.size >= _CODE_DENSITY * distinct[-1]
    return bool(are_codes or distinct.size <= min(_FEW_CLASSES, y.size / 2))


def _matches(y: np.ndarray, y_pred: np.ndarray) -> Floats:
    if (y.dtype.kind in "biuf") != (y_pred.dtype.kind in "biuf"):
        raise TypeError(
            f"y[0] is {y.item(0)!r} and y_pred[0] is {y_pred.item(0)!r}: one holds numbers and "
            "the other does not; predict the labels themselves"
        )
    return (y == y_pred).astype(float)


def _worst_by_metric(
    y: np.ndarray, y_pred: np.ndarray, groups: Groups, metric: Callable[..., float]
) -> float:
    ends = np.cumsum(np.bincount(groups.codes))
    members = np.split(np.argsort(groups.codes, kind="stable"), ends[:-1])
    scores = np.array([metric(y[rows], y_pred[rows]) for rows in members], dtype=float)
    if (undefined := np.flatnonzero(np.isnan(scores))).size:
        warnings.warn(
            f"the metric is NaN on the group {groups.labels[undefined[0]]!r}, so the worst score "
            "is unknown; merge that group with another, or drop its rows",
            UndefinedMetricWarning,
            stacklevel=3,
        )
    return float(scores.min())
