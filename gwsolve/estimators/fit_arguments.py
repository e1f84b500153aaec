"""The arguments of ``fit`` and ``predict``, checked."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.utils.validation import check_consistent_length, column_or_1d, validate_data

from gwsolve.arguments.arrays import as_vector
from gwsolve.arguments.groups import Groups, as_groups
from gwsolve.graph.graph import Graph, as_graph


def is_raw(X: Any) -> bool:
    """A data frame, or one text or record a row: what only an encoder or a pipeline can read."""
    if hasattr(X, "columns"):
        return True
    is_column = isinstance(X, list | tuple) or getattr(X, "ndim", None) == 1
    return is_column and isinstance(next(iter(X), None), str | bytes | dict)


def checked_data(model: Any, X: Any, y: Any) -> tuple[Any, np.ndarray]:
    """Also notes the features' names and number on ``model``."""
    if not is_raw(X):
        return validate_data(model, X, y, y_numeric=is_regressor(model), **_array_options(model))
    y = validate_data(model, y=y, y_numeric=is_regressor(model))
    vars(model).pop("n_features_in_", None)
    check_consistent_length(checked_features(model, X, reset=True), y)
    return X, y


def checked_features(model: Any, X: Any, reset: bool = False) -> Any:
    if not is_raw(X):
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


def checked_graph(graph: Any, size: int) -> Graph | None:
    if sparse.issparse(graph) and graph.shape[0] == size < graph.shape[1]:
        raise ValueError(
            f"graph has {size} rows but {graph.shape[1]} columns, as cross-validation leaves a "
            "matrix; pass Graph(matrix), which it cuts on both sides"
        )
    return None if graph is None else as_graph(graph, size)


def checked_groups(groups: Any, X: Any, size: int) -> Groups | None:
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
    return as_groups(groups, "groups", size)


def checked_validation(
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
