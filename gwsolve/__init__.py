"""Worst-case reweighting: the most harmful plausible distribution over your samples."""

from gwsolve.errors import ConvergenceError
from gwsolve.graph.graph import Graph
from gwsolve.graph.knn import knn_graph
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
from gwsolve.rules.total_variation import TotalVariation
from gwsolve.rules.wasserstein import Wasserstein
from gwsolve.solvers.conic import ConicForm

__version__ = "0.1.0"

__all__ = [
    "KL",
    "Ball",
    "CVaR",
    "ChiSquare",
    "ConicForm",
    "ConvergenceError",
    "CressieRead",
    "GeometricWasserstein",
    "GradientFlow",
    "Graph",
    "Huber",
    "MedianOfMeans",
    "Problem",
    "Property",
    "Reweighting",
    "Rule",
    "Solution",
    "TotalVariation",
    "Wasserstein",
    "knn_graph",
    "reweight",
]
