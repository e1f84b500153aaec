"""How far the default recipes may stray from the ordinary fit."""

import numpy as np
from scipy.special import rel_entr

from gwsolve.arguments.arrays import Floats
from gwsolve.estimators.linear_learner import LinearLearner
from gwsolve.estimators.task import LEAST_PROBABILITY, Task
from gwsolve.numerics.measures import chi_square

#: The mean squared error may rise by this share, which is 1.4% of the RMSE.
_SQUARED_ERROR = 0.028
#: Accuracy moves at first order in the coefficients, so the log loss gets less.
_LOG_LOSS = 0.01
#: The error rate may rise by this much, in any class.
_ERROR_RATE = 0.005


def is_harmless(task: Task, before: Floats, after: Floats) -> bool:
    if task.classes is None:
        return bool(
            task.base @ task.errors(after)
            <= (1 + _SQUARED_ERROR) * (task.base @ task.errors(before))
        )
    return bool((task.class_errors(after) - task.class_errors(before)).max() <= _ERROR_RATE)


def safe_share(learner: LinearLearner, ordinary: Floats, robust: Floats, weights: Floats) -> float:
    """How much of the way from the ordinary to the robust coefficients stays within the budget.

    The expected loss rises by the drift of the predictions, which is quadratic in that share.
    """
    task = learner.task
    before, after = learner.predict(ordinary), learner.predict(robust)
    loss = float(task.base @ task.losses(before))
    if task.classes is None:
        drift = float(task.base @ (after - before) ** 2)
        return min(1.0, np.sqrt(_SQUARED_ERROR * loss / drift)) if drift else 1.0
    drift = float(task.base @ rel_entr(before, np.maximum(after, LEAST_PROBABILITY**2)).sum(axis=1))
    if drift <= 0:
        return 1.0
    # Uneven weights alone move the fit this much, by lowering the effective sample size.
    noise = ordinary.size * chi_square(weights, task.base) * float(task.base @ task.base) / 2
    return min(drift / (drift + noise), np.sqrt(_LOG_LOSS * loss / drift))
