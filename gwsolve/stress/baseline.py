"""A baseline model, for tables that come with a target and no predictions."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import KFold, cross_val_predict

from gwsolve.tables.features import level_codes, ordered_values

FOLDS = 5


def baseline_predictions(frame: pd.DataFrame, y: np.ndarray, is_classes: bool) -> np.ndarray:
    """Gradient boosting, with each row predicted by a model that did not see it."""
    if y.size < 4 * FOLDS:
        raise ValueError(
            f"a baseline model needs at least {4 * FOLDS} rows, but there are {y.size}"
        )
    values = [ordered_values(frame[name]) for name in frame]
    features = [
        level_codes(frame[name], 200)[0] if v is None else v
        for name, v in zip(frame, values, strict=True)
    ]
    model: Any = HistGradientBoostingClassifier if is_classes else HistGradientBoostingRegressor
    model = model(
        categorical_features=[v is None for v in values], early_stopping=False, random_state=0
    )
    folds = KFold(FOLDS, shuffle=True, random_state=0)
    return np.asarray(cross_val_predict(model, np.column_stack(features), y, cv=folds))
