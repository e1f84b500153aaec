"""Class labels, as every classifier here takes them."""

import numpy as np
from sklearn.utils.multiclass import check_classification_targets


def classes_and_codes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, two or more, and each row's index among them."""
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if classes.size < 2:
        raise ValueError(f"y has only one class, {classes[0]!r}; it needs two or more")
    return classes, codes
