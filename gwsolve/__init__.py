"""Worst-case reweighting: the most harmful plausible distribution over your samples."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from gwsolve.batch import Reweightings, reweight_many
from gwsolve.confidence import confidence_radius
from gwsolve.curves import RiskCurve, risk_curve
from gwsolve.distance import dirichlet_energy, geodesic, geometric_distance
from gwsolve.errors import ConvergenceError
from gwsolve.expression import worst_case_expression
from gwsolve.graph.costs.point_cloud import PointCloud
from gwsolve.graph.graph import Graph
from gwsolve.graph.neighbours.knn import knn_graph
from gwsolve.problem import Problem, Solution
from gwsolve.reweighting import Reweighting, reweight
from gwsolve.rules.ball import Ball
from gwsolve.rules.base import Property, Rule
from gwsolve.rules.chi_square import ChiSquare
from gwsolve.rules.cressie_read import CressieRead
from gwsolve.rules.cvar import CVaR
from gwsolve.rules.geometric_wasserstein import GeometricWasserstein
from gwsolve.rules.gradient_flow import GradientFlow
from gwsolve.rules.huber import Huber
from gwsolve.rules.kl import KL
from gwsolve.rules.median_of_means import MedianOfMeans
from gwsolve.rules.sinkhorn import Sinkhorn
from gwsolve.rules.spectral import Spectral
from gwsolve.rules.total_variation import TotalVariation
from gwsolve.rules.wasserstein import Wasserstein
from gwsolve.solvers.conic import ConicForm
from gwsolve.solvers.duals import DualForm

if TYPE_CHECKING:
    from gwsolve.estimators import DROClassifier, DRORegressor, worst_case_scorer, worst_group_score
    from gwsolve.stress import audit, stress_test
    from gwsolve.tables import encode_features

__version__ = "0.1.0"

__all__ = [
    "KL",
    "Ball",
    "CVaR",
    "ChiSquare",
    "ConicForm",
    "ConvergenceError",
    "CressieRead",
    "DROClassifier",
    "DRORegressor",
    "DualForm",
    "GeometricWasserstein",
    "GradientFlow",
    "Graph",
    "Huber",
    "MedianOfMeans",
    "PointCloud",
    "Problem",
    "Property",
    "Reweighting",
    "Reweightings",
    "RiskCurve",
    "Rule",
    "Sinkhorn",
    "Solution",
    "Spectral",
    "TotalVariation",
    "Wasserstein",
    "audit",
    "confidence_radius",
    "dirichlet_energy",
    "encode_features",
    "geodesic",
    "geometric_distance",
    "knn_graph",
    "reweight",
    "reweight_many",
    "risk_curve",
    "stress_test",
    "worst_case_expression",
    "worst_case_scorer",
    "worst_group_score",
]

# Pickles from 0.1.0 look for `RiskCurve` under this name.
sys.modules["gwsolve.paths"] = sys.modules["gwsolve.curves"]

#: Loaded on first use, because they need heavy or optional libraries.
_LAZY_MODULES = ("cluster", "robust", "testing", "torch")
_LAZY_NAMES = {
    "DROClassifier": "estimators",
    "DRORegressor": "estimators",
    "worst_case_scorer": "estimators",
    "worst_group_score": "estimators",
    "encode_features": "tables",
    "audit": "stress",
    "stress_test": "stress",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return import_module(f"gwsolve.{name}")
    if name in _LAZY_NAMES:
        return getattr(import_module(f"gwsolve.{_LAZY_NAMES[name]}"), name)
    raise AttributeError(f"module 'gwsolve' has no attribute {name!r}")
