"""scikit-learn estimators that train against a worst case, and scorers to tune them by."""

from gwsolve.estimators.dro import DROClassifier, DRORegressor
from gwsolve.estimators.scorers import worst_case_scorer, worst_group_score

__all__ = ["DROClassifier", "DRORegressor", "worst_case_scorer", "worst_group_score"]
