"""The one shift of two-stage training: a geometric worst case of the first model's losses."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from gwsolve.arguments.arrays import Floats
from gwsolve.arguments.partitions import Partition
from gwsolve.estimators.recipes.contest import Candidate, Contest
from gwsolve.estimators.task import Task
from gwsolve.graph.averaging import Smoother, neighbour_medians
from gwsolve.graph.graph import Graph
from gwsolve.reweighting import reweight
from gwsolve.rules.geometric_wasserstein import GeometricWasserstein

#: A regression's shift is as strong as one that gives all of the weight to a tenth of the rows.
_ESS = 0.1
#: A classifier's shift is no stronger than this, where too few rows would be left to learn from.
_LEAST_ESS = 0.02
#: How far the target stretches a regression's graph, in units of all the features together. A
#: misleading feature shows only beside the target, so rows with unlike targets must stay apart.
_TARGET_WEIGHT = 3.0
#: Gross outliers: five standard deviations, in units of the neighbours' median absolute residual.
_GROSS = 5 * 1.4826
#: A neighbourhood's residuals may set the screen's scale within this factor of the overall median,
#: so that noise may vary with the features but a cluster of outliers cannot vouch for itself.
_LOCAL_SCALE = 2.0
#: The L1 error of the weights, and the precision of a search for their strength.
_TOL = 1e-2


class FirstStage(NamedTuple):
    """``first`` is the model whose losses ``shift`` follows. It weighs no gross outlier."""

    first: Candidate
    shift: Floats


def regression_stage(contest: Contest, smoothing: int) -> FirstStage:
    task, first = contest.task, contest.ordinary
    if not (base := _without_outliers(task, np.sqrt(first.errors))).all():
        # The outliers bent the first fit, so they are found again without them.
        first = contest.enter(base)
        first = replace(first, weights=_without_outliers(task, np.sqrt(first.errors)))
    kept = np.flatnonzero(first.weights)
    graph, base = _joint_graph(task, kept), first.weights[kept]
    losses = Smoother(graph, base, smoothing).smooth(first.errors[kept])
    shift = _worst_case(losses, _ESS, graph, base)
    return FirstStage(first, np.asarray(np.bincount(kept, shift, task.y.size), np.float64))


def class_stage(contest: Contest, smoothing: int) -> FirstStage:
    """The shift stops where the first model is wrong on half of the weight.

    Past that, the refit would learn the first model's mistake with its sign flipped.
    """
    task, first = contest.task, contest.ordinary
    doubt, classes = task.bounded_losses(first.predictions), Partition.of(task.y, task.base)
    losses = Smoother(task.graph, task.base, smoothing, task.y).smooth(doubt)

    def shift(ess: float) -> Floats:
        # A trace of the base weights, so that a class cannot be emptied before it is rescaled.
        weights = _worst_case(losses, ess, task.graph, task.base) + 1e-12 * task.base
        return classes.rescaled(weights)

    def excess(ess: float) -> float:
        return float(shift(ess) @ first.errors) - 1 / 2

    if excess(_LEAST_ESS) <= 0:
        return FirstStage(first, shift(_LEAST_ESS))
    ess = 1.0 if excess(1.0) >= 0 else brentq(excess, _LEAST_ESS, 1.0, rtol=_TOL)
    return FirstStage(first, shift(ess))


def _worst_case(losses: Floats, ess: float, graph: Graph, base: Floats) -> Floats:
    rule = GeometricWasserstein(ess=ess)
    return reweight(losses, rule, graph=graph, base_weights=base, tol=_TOL).weights


def _without_outliers(task: Task, residuals: Floats) -> Floats:
    typical = np.median(residuals)
    usual = neighbour_medians(task.graph, residuals)
    usual = np.clip(usual, typical / _LOCAL_SCALE, _LOCAL_SCALE * typical)
    base = task.base * ((residuals <= _GROSS * usual) | (usual == 0))
    return np.asarray(base / base.sum())


def _joint_graph(task: Task, kept: np.ndarray) -> Graph:
    if task.given_graph:
        return task.given_graph.subgraph(kept)
    target = _TARGET_WEIGHT * task.y[kept, None] / (task.y[kept].std() or 1.0)
    stack = sparse.hstack if sparse.issparse(task.coordinates) else np.hstack
    return task.neighbours(stack([task.coordinates[kept], target]))
