"""The losses of a linear model's scores. A binary target is −1 or 1."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_softmax

from gwsolve.arguments.arrays import Floats

#: The hinge's corner is rounded over this share of the margin, which gives Newton a curvature.
_CORNER = 0.01
#: Where a loss is straight, it keeps about this share of its slope as curvature, to bound steps.
_LOG_DAMPING, _HINGE_DAMPING = 1e-3, 3e-3
#: Where it is flat too, this much keeps the Newton system solvable.
_LOG_FLOOR, _HINGE_FLOOR = 1e-12, 1e-9


class Terms(NamedTuple):
    """Each row's loss, its derivative in the score, and the curvature to step by."""

    losses: Floats
    slopes: Floats
    curvature: Floats | float


Loss = Callable[[Floats, Floats], Terms]


def squared_error(scores: Floats, y: Floats) -> Terms:
    residuals = scores - y
    return Terms(residuals**2, 2 * residuals, 2.0)


def huber_loss(epsilon: float, scores: Floats, y: Floats) -> Terms:
    """The squared error up to ``epsilon``, and straight beyond."""
    residuals = scores - y
    clipped = np.clip(residuals, -epsilon, epsilon)
    curvature = 2 * epsilon / np.maximum(np.abs(residuals), epsilon)
    return Terms(clipped * (2 * residuals - clipped), 2 * clipped, curvature)


def log_loss(scores: Floats, y: Floats) -> Terms:
    margins = y * scores
    doubt = expit(-margins)
    losses = np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)
    return Terms(losses, -y * doubt, doubt * np.maximum(1 - doubt, _LOG_DAMPING) + _LOG_FLOOR)


def multinomial_loss(scores: Floats, codes: np.ndarray) -> Terms:
    """``scores`` has a column a class. The curvature is Böhning's bound."""
    logs, rows = log_softmax(scores, axis=1), np.arange(codes.size)
    slopes = np.exp(logs)
    slopes[rows, codes] -= 1
    return Terms(-logs[rows, codes], slopes, 0.5)


def hinge(scores: Floats, y: Floats) -> Terms:
    short = 1 - y * scores
    size = np.hypot(short, _CORNER)
    curvature = (_HINGE_DAMPING + (_CORNER / size) ** 2) / (2 * size)
    return Terms((short + size) / 2, -y * (1 + short / size) / 2, curvature)


def squared_hinge(scores: Floats, y: Floats) -> Terms:
    short = np.maximum(1 - y * scores, 0)
    return Terms(short**2, -2 * y * short, 2.0 * (short > 0) + _HINGE_FLOOR)


def modified_huber(scores: Floats, y: Floats) -> Terms:
    short = np.maximum(1 - y * scores, 0)
    capped = np.minimum(short, 2)
    curvature = 4 * (short > 0) / np.maximum(short, 2) + _HINGE_FLOOR
    return Terms(capped * (2 * short - capped), -2 * y * capped, curvature)


#: By their names in scikit-learn's SGD models.
MARGIN_LOSSES: dict[str, Loss] = {
    "log_loss": log_loss,
    "log": log_loss,
    "hinge": hinge,
    "squared_hinge": squared_hinge,
    "modified_huber": modified_huber,
}
