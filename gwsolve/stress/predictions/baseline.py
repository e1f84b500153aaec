"""A baseline model, for tables that come with a target and no predictions."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import KFold, cross_val_predict

from gwsolve.arguments.arrays import Floats
from gwsolve.tables.features import level_codes, ordered_values

FOLDS = 5
#: The model takes at most 255 levels, and no split could use a column with fewer filled cells.
_LEVELS, _FEWEST_CELLS = 200, 20


def baseline_predictions(frame: pd.DataFrame, y: np.ndarray, is_classes: bool) -> Floats:
    """Gradient boosting's values or class probabilities, each from a model blind to its row."""
    if y.size < 4 * FOLDS:
        raise ValueError(
            f"a baseline model needs at least {4 * FOLDS} rows, but there are {y.size}"
        )
    values = [ordered_values(frame[name]) for name in frame]
    features = [
        level_codes(frame[name], _LEVELS)[0] if v is None else _never_empty(v)
        for name, v in zip(frame, values, strict=True)
    ]
    model: Any = HistGradientBoostingClassifier if is_classes else HistGradientBoostingRegressor
    model = model(
        categorical_features=[v is None for v in values], early_stopping=False, random_state=0
    )
    folds, method = KFold(FOLDS, shuffle=True, random_state=0), "predict" + "_proba" * is_classes
    return np.asarray(
        cross_val_predict(model, np.column_stack(features), y, cv=folds, method=method)
    )


def _never_empty(values: Floats) -> Floats:
    """scikit-learn fails on a column that is empty in a fold."""
    return np.zeros(values.size) if np.count_nonzero(~np.isnan(values)) < _FEWEST_CELLS else values
