"""Regression, classification and clustering that outliers cannot sway."""

from gwsolve.robust import mean_estimators
from gwsolve.robust.classifier import RobustWeightedClassifier
from gwsolve.robust.kmeans import RobustWeightedKMeans
from gwsolve.robust.regressor import RobustWeightedRegressor

__all__ = [
    "RobustWeightedClassifier",
    "RobustWeightedKMeans",
    "RobustWeightedRegressor",
    "mean_estimators",
]
