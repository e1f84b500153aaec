"""The arguments of ``fit`` and ``predict``, checked."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.utils import _safe_indexing, check_random_state
from sklearn.utils.validation import check_consistent_length, column_or_1d, validate_data

from gwsolve.arguments.alignment import require_aligned
from gwsolve.arguments.arrays import Indices, as_distribution, as_vector
from gwsolve.arguments.groups import as_groups
from gwsolve.arguments.labels import classes_and_codes
from gwsolve.estimators.frames import FrameEncoder, encoded, needs_encoding
from gwsolve.estimators.task import Task
from gwsolve.graph.graph import Graph, as_graph


class Prepared(NamedTuple):
    """The task has the rows that ``is_kept`` marks: those with a positive weight."""

    task: Task
    is_kept: np.ndarray
    encoder: FrameEncoder | None


def prepared(
    model: Any, X: Any, y: Any, *, sample_weight: Any, graph: Any, groups: Any, validation: Any
) -> Prepared:
    require_aligned(X=X, y=y, sample_weight=sample_weight, groups=groups)
    X, y = _checked_data(model, X, y)
    weights = as_distribution(sample_weight, "sample_weight", y.size)
    total = float(y.size if sample_weight is None else np.asarray(sample_weight, float).sum())
    graph, codes = _checked_graph(graph, y.size), _group_codes(groups, X, y.size)
    if (kept := np.flatnonzero(weights)).size < y.size:
        X, y, graph = _safe_indexing(X, kept), y[kept], graph and graph.subgraph(kept)
    classes, y = (None, y.astype(np.float64)) if is_regressor(model) else classes_and_codes(y)
    validation = None if validation is None else _checked_validation(model, validation, classes)
    encoder = None
    if model.estimator is None:
        encoder = FrameEncoder.of(X) if needs_encoding(X) else None
        X = encoded(X, encoder)
        validation = validation and (encoded(validation[0], encoder), validation[1])
    state = model.random_state
    task = Task(
        X=X,
        y=y,
        base=weights[kept],
        total=total,
        classes=classes,
        n_neighbors=model.n_neighbors,
        seed=0 if state is None else check_random_state(state).randint(2**31 - 1),
        given_graph=graph,
        groups=None if codes is None else codes[kept],
        validation=validation,
    )
    return Prepared(task, weights > 0, encoder)


def _is_raw(X: Any) -> bool:
    """A data frame, or one text or record a row: what only an encoder or a pipeline can read."""
    if hasattr(X, "columns"):
        return True
    is_column = isinstance(X, list | tuple) or getattr(X, "ndim", None) == 1
    return is_column and isinstance(next(iter(X), None), str | bytes | dict)


def _checked_data(model: Any, X: Any, y: Any) -> tuple[Any, np.ndarray]:
    """Also notes the features' names and number on ``model``."""
    if not _is_raw(X):
        return validate_data(model, X, y, y_numeric=is_regressor(model), **_array_options(model))
    y = validate_data(model, y=y, y_numeric=is_regressor(model))
    vars(model).pop("n_features_in_", None)
    check_consistent_length(checked_features(model, X, reset=True), y)
    return X, y


def checked_features(model: Any, X: Any, reset: bool = False) -> Any:
    if not _is_raw(X):
        return validate_data(model, X, reset=reset, **_array_options(model))
    if hasattr(X, "columns"):
        return validate_data(model, X, reset=reset, skip_check_array=True)
    if model.estimator is None:
        raise ValueError(
            "X holds a text or a record a row, which the built-in models cannot read; pass a "
            "pipeline that does as estimator, such as make_pipeline(TfidfVectorizer(), …)"
        )
    return X


def _array_options(model: Any) -> dict[str, Any]:
    if model.estimator is None:
        return {"accept_sparse": "csr", "dtype": np.float64}
    return {"accept_sparse": "csr", "dtype": None, "ensure_all_finite": False}


def _checked_graph(graph: Any, size: int) -> Graph | None:
    if sparse.issparse(graph) and graph.shape[0] == size < graph.shape[1]:
        raise ValueError(
            f"graph has {size} rows but {graph.shape[1]} columns, as cross-validation leaves a "
            "matrix; pass Graph(matrix), which it cuts on both sides"
        )
    return None if graph is None else as_graph(graph, size)


def _group_codes(groups: Any, X: Any, size: int) -> Indices | None:
    """From a label a row, several columns of them, or the names of columns of ``X``."""
    if groups is None:
        return None
    names = [groups] if isinstance(groups, str) else groups
    is_text = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    if is_text and len(names) != size and isinstance(X, pd.DataFrame):
        if unknown := [name for name in names if name not in X.columns]:
            raise ValueError(
                f"groups must be a label for each of the {size} rows, or name columns of X, "
                f"but X has no column {unknown[0]!r}"
            )
        groups = X[list(names)]
    return as_groups(groups, "groups", size).codes


def _checked_validation(
    model: Any, validation: Any, classes: np.ndarray | None
) -> tuple[Any, np.ndarray]:
    """The features, and the targets as numbers or as indices of ``classes``."""
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise TypeError("validation must be a pair (X, y) of rows like those to be predicted")
    try:
        X, y = checked_features(model, validation[0]), column_or_1d(validation[1])
        check_consistent_length(X, y)
    except ValueError as error:
        raise ValueError(f"validation must be like X and y: {error}") from error
    if not y.size:
        raise ValueError("validation has no rows; give some, or leave it out")
    if classes is None:
        return X, as_vector(y, "validation's y")
    codes = pd.Index(classes).get_indexer(y)
    if codes.min() < 0:
        row = int(codes.argmin())
        raise ValueError(
            f"validation's y[{row}] is {y.item(row)!r}, which is no class of y; drop that row"
        )
    return X, codes
