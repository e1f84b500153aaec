"""Hand coefficients to a scikit-learn estimator, which then predicts as if it had fitted them."""

from typing import Any

import numpy as np

from gwsolve.arguments.arrays import Floats


def as_fitted(
    estimator: Any, slopes: Floats, intercept: Any, classes: np.ndarray | None = None
) -> Any:
    """``slopes`` and ``intercept`` have the shapes of the estimator's own attributes."""
    estimator.coef_, estimator.intercept_ = slopes, intercept
    estimator.n_features_in_ = slopes.shape[-1]
    if classes is not None:
        estimator.classes_ = classes
    return estimator
