"""Fit, reweight once, refit: the scheme of the paper's experiments."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from gwsolve.arguments.arrays import Floats
from gwsolve.estimators.adversary import Adversary
from gwsolve.estimators.harm import is_harmless
from gwsolve.estimators.minimax import Trained, honest_predictor
from gwsolve.estimators.task import Learner, Task, held_out
from gwsolve.graph.averaging import Smoother, neighbour_medians
from gwsolve.graph.graph import Graph
from gwsolve.reweighting import reweight
from gwsolve.rules.geometric_wasserstein import GeometricWasserstein

#: The sweep's time, for losses of unit variance and a total conductance of 1 a node.
_REGRESSION_TIME, _CLASS_TIME = 3.9, 3.6
#: Losses are capped at this quantile, so that an outlier that slips the screen draws little.
_CAP = 0.998
#: After this many, the shift is too weak to be worth a refit, and the ordinary fit is kept.
_HALVINGS = 4
#: How far the target stretches a regression's graph, so that rows with unlike targets stay apart.
_TARGET_WEIGHT = 3.0
#: Five standard deviations, in units of the neighbours' median absolute residual.
_GROSS = 5 * 1.4826
#: Past one half, the refit would learn the first model's mistake with its sign flipped.
_WEIGHTED_ERROR = 0.45
#: Fewer rows than this, or a tenth as many mistakes, cannot show that a costly shift is worth it.
_LEAST_EVIDENCE = 500
#: A neighbourhood's residuals may set the screen's scale within this factor of the overall median,
#: so that noise may vary with the features but a cluster of outliers cannot vouch for itself.
_LOCAL_SCALE = 2
#: The weakest shift of a classifier, as a share of the full time; and the precision of its search.
_WEAKEST, _TIME_RTOL = 0.01, 1e-2

# These four tell a rescue from a trade of errors. They have no theory behind them: they were set
# so that the paper's generated data pass and the real data sets of `validation` do not.
#: A sound refit has less than this share of the error of the best constant prediction,
_SOUND_ERROR = 0.75
#: and in a regression at most this many times the first model's squared error.
_SOUND_GROWTH = 2.5
#: A rescue cuts the absolute error on the shifted rows to less than this share,
_RESCUED_ERROR = 0.915
#: or gets the first model's mistakes right at least this often, relative to the other rows.
_RESCUED_ACCURACY = 0.47


def two_stage(learner: Learner, adversary: Adversary) -> Trained:
    predictions = honest_predictor(learner).ordinary
    weights = adversary.attack(learner.task.losses(predictions)).weights
    return Trained(learner.fit(weights), weights, 1)


@dataclass(frozen=True, eq=False)
class Shift:
    """Worst cases of the first model's smoothed losses, over the rows that ``base`` keeps."""

    task: Task
    graph: Graph
    base: Floats
    losses: Floats

    def weights(self, time: float) -> Floats:
        kept = self.base > 0
        deviation = self.losses[kept].std() or 1.0
        rule = GeometricWasserstein(
            penalty=deviation * self.graph.layout.mean_degree * self.graph.layout.scale / (2 * time)
        )
        weights = np.zeros(kept.size)
        weights[kept] = reweight(
            self.losses[kept], rule, graph=self.graph, base_weights=self.base[kept]
        ).weights
        if self.task.classes is not None:
            y = self.task.y
            weights *= (np.bincount(y, self.base) / np.maximum(np.bincount(y, weights), 1e-300))[y]
        return weights / weights.sum()


def two_stage_recipe(learner: Learner, smoothing: int) -> Trained:
    """Shift hard where that removes a reliance on a spurious feature; elsewhere, back off."""
    task = learner.task
    shift, time = (_regression_shift if task.classes is None else _class_shift)(learner, smoothing)
    weights, before = shift.weights(time), held_out(learner, shift.base)
    if _rescues(shift, weights, before, held_out(learner, weights)):
        return Trained(learner.fit(weights), weights, 1)
    # Large residuals may be a real tail, so from here the screened rows keep their base weight.
    screened = task.base * (shift.base == 0)
    before = held_out(learner, task.base) if screened.any() else before
    for attempt in range(1, _HALVINGS + 2):
        weights = screened + (1 - screened.sum()) * shift.weights(time / 2 ** (attempt - 1))
        if is_harmless(task, before, held_out(learner, weights)):
            return Trained(learner.fit(weights), weights, attempt)
    return Trained(learner.fit(task.base), task.base, attempt)


def _regression_shift(learner: Learner, smoothing: int) -> tuple[Shift, float]:
    task = learner.task
    predictor = honest_predictor(learner)
    base, predictions = task.base, predictor.ordinary
    # Twice, because the outliers bend the first fit.
    for _ in range(2):
        residuals = np.abs(predictions - task.y)
        typical = np.median(residuals)
        usual = np.clip(
            neighbour_medians(task.graph, residuals), typical / _LOCAL_SCALE, _LOCAL_SCALE * typical
        )
        base = task.base * ((residuals <= _GROSS * usual) | (usual == 0))
        base /= base.sum()
        predictions = predictor.predict(base)
    kept = np.flatnonzero(base)
    if task.given_graph:
        graph = task.given_graph.subgraph(kept)
    else:
        target = _TARGET_WEIGHT * task.y[kept, None] / (task.y[kept].std() or 1.0)
        stack = sparse.hstack if sparse.issparse(task.coordinates) else np.hstack
        graph = task.neighbours(stack([task.coordinates[kept], target]))
    losses, squares = np.zeros(base.size), task.losses(predictions)[kept]
    losses[kept] = Smoother(graph, base[kept], smoothing).smooth(
        np.minimum(squares, np.quantile(squares, _CAP))
    )
    return Shift(task, graph, base, losses), _REGRESSION_TIME


def _class_shift(learner: Learner, smoothing: int) -> tuple[Shift, float]:
    task = learner.task
    predictions = honest_predictor(learner).ordinary
    doubt = 1 - predictions[np.arange(task.y.size), task.y]
    losses = Smoother(task.graph, task.base, smoothing, task.y).smooth(doubt)
    shift, errors = Shift(task, task.graph, task.base, losses), task.errors(predictions)

    def excess(time: float) -> float:
        return float(shift.weights(time) @ errors) - _WEIGHTED_ERROR

    weakest = _WEAKEST * _CLASS_TIME
    if excess(_CLASS_TIME) <= 0:
        return shift, _CLASS_TIME
    if excess(weakest) >= 0:
        return shift, weakest
    return shift, brentq(excess, weakest, _CLASS_TIME, rtol=_TIME_RTOL)


def _rescues(shift: Shift, weights: Floats, before: Floats, after: Floats) -> bool:
    """Whether, on held-out rows, the refit is a second sound model and not a worse first one.

    Reweighting noise or a curve only trades errors. Dropping a spurious feature does better:
    the rows that were served worst become about as easy as the rest.
    """
    task, base = shift.task, shift.base
    old, new = task.errors(before), task.errors(after)
    if old.size < _LEAST_EVIDENCE:
        return False
    if task.classes is None:
        guess = base @ (task.y - base @ task.y) ** 2
        is_sound = base @ new < min(_SOUND_ERROR * guess, _SOUND_GROWTH * (base @ old))
        return bool(is_sound and weights @ np.sqrt(new) < _RESCUED_ERROR * (weights @ np.sqrt(old)))
    if not 0 < base @ old < 1:
        return False
    rescued, others = (np.average(1 - new, weights=base * rows) for rows in (old, 1 - old))
    guess = 1 - np.bincount(task.y, base).max()
    is_sound = base @ new < _SOUND_ERROR * guess and old.sum() >= _LEAST_EVIDENCE / 10
    return bool(is_sound and rescued > _RESCUED_ACCURACY * others)
