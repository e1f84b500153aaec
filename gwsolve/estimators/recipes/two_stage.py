"""Fit, reweight once, refit: the scheme of the paper's experiments.

Dropping a spurious feature costs much on the mean. That is paid only where held-out rows show a
rescue, and not a mere trade of errors, or where ``max_cost`` or validation rows allow it.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from gwsolve.arguments.arrays import Floats
from gwsolve.arguments.partitions import Partition
from gwsolve.estimators.recipes.blends import Blends
from gwsolve.estimators.recipes.contest import Candidate, Contest, Difference, Judged
from gwsolve.estimators.recipes.first_stage import FirstStage, class_stage, regression_stage
from gwsolve.estimators.recipes.settings import Settings
from gwsolve.estimators.task import Learner, Task
from gwsolve.estimators.training_report import Trained
from gwsolve.expected import CodedTable, Folds
from gwsolve.expected.boosting import additive, boosted

#: One round of averaging keeps a single noisy row from drawing the weight.
_SMOOTHING = 1
#: Evidence for a costly shift must stand out by this many standard errors.
_CLEARLY = 2.0
#: Enough to draw a curve in a few of the features, which is all that must be detected.
_STUMPS, _STUMP_FOLDS = 30, 3

_WORST_CASE = "the shifted rows"
_RESCUE = "held-out rows show a spurious correlation, which is worth dropping at this cost"


def shift_once(learner: Learner, settings: Settings) -> Trained:
    task, contest = learner.task, Contest(learner, settings)
    find = regression_stage if task.classes is None else class_stage
    stage = find(contest, settings.smoothing_or(_SMOOTHING))
    blends, is_sound = Blends(contest, stage.shift), partial(_stops_short, task, stage.first)
    if not task.validation:
        refit = blends.strongest(is_sound, spare=1)
        is_allowed = settings.max_cost is None or contest.is_affordable(refit)
        rescues = _rescues_values if task.classes is None else _rescues_classes
        if is_allowed and refit is not contest.ordinary and rescues(task, stage, refit):
            contest.max_cost = np.inf if settings.max_cost is None else settings.max_cost
            before, after = (Judged.on(each, stage.shift) for each in (contest.ordinary, refit))
            return contest.finish(before, after, _WORST_CASE, _RESCUE)
        if (screened := task.base * (stage.first.weights == 0)).any():
            # Large residuals may be a real tail, so from here they keep their base weight.
            blends = Blends(contest, screened + (1 - screened.sum()) * stage.shift)
            if not contest.is_affordable(refit):
                blends.tried[1.0] = refit
    tests = is_sound, contest.is_affordable, partial(_spares_worst_class, contest)
    entries = blends.entries(lambda each: all(passes(each) for passes in tests))
    return contest.finish(entries[0], contest.best_if_clear(entries), _WORST_CASE)


def _on_mistakes_and_others(task: Task, first: Candidate, refit: Candidate) -> list[Judged]:
    """The refit, where the first model is wrong and where it is right. Either may be empty."""
    masses = (task.base * first.errors, task.base * (1 - first.errors))
    return [Judged.on(refit, mass / (mass.sum() or 1.0)) for mass in masses]


def _stops_short(task: Task, first: Candidate, refit: Candidate) -> bool:
    """Whether the first model's mistakes are still the harder rows. If not, the shift overshot."""
    if task.classes is None:
        return True
    mistakes, others = _on_mistakes_and_others(task, first, refit)
    gap = Difference.between(others, mistakes)
    return gap.size > _CLEARLY * gap.error


def _spares_worst_class(contest: Contest, refit: Candidate) -> bool:
    """A cost that the user did not choose must not fall on the class that is served worst."""
    task, first = contest.task, contest.ordinary
    if task.classes is None or contest.settings.max_cost is not None:
        return True
    classes = Partition.of(task.y, task.base)
    before, after = (classes.means(each.errors).max() for each in (first, refit))
    return bool(after - before <= contest.max_cost)


def _rescues_classes(task: Task, stage: FirstStage, refit: Candidate) -> bool:
    """Whether the refit mends most of the first model's mistakes, and beats the commonest class.

    Where the mistakes are noise or a curved boundary, mending them spoils as large a share of the
    other rows, and the shift overshoots first.
    """
    mistakes = _on_mistakes_and_others(task, stage.first, refit)[0]
    noise = np.linalg.norm(mistakes.focus) / 2
    guess = 1 - np.bincount(task.y, task.base).max()
    return bool(mistakes.score + _CLEARLY * noise < 1 / 2 and task.base @ refit.errors < guess)


def _rescues_values(task: Task, stage: FirstStage, refit: Candidate) -> bool:
    """Whether the shifted rows' error falls by a larger factor than the mean rises, mostly not by
    flattening the first model, and clearly further than it does if that is only allowed to curve.
    """
    first, shift = stage
    before, after = shift @ first.errors, shift @ refit.errors
    if before * (first.weights @ first.errors) <= after * (first.weights @ refit.errors):
        return False
    if _flattened_error(task, stage) <= np.sqrt(before * after):
        return False
    curved = Candidate(first.weights, first.predictions, _curved_errors(task, first), np.nan)
    change = Difference.between(Judged.on(curved, shift), Judged.on(refit, shift))
    return change.size < -_CLEARLY * change.error


def _flattened_error(task: Task, stage: FirstStage) -> float:
    """The shifted rows' error under the line in the first model's prediction that suits them best.

    Flattening a weak model helps the rows that it has backwards, though no feature misleads.
    """
    spreads = np.cov(task.y, stage.first.predictions, aweights=stage.shift, ddof=0)
    return float(spreads[0, 0] - spreads[0, 1] ** 2 / (spreads[1, 1] or 1.0))


def _curved_errors(task: Task, first: Candidate) -> Floats:
    """What is left of the first model's errors by a curve in each feature and in its prediction."""
    kept, errors = np.flatnonzero(first.weights), first.errors.copy()
    predictions, weights = first.predictions[kept], first.weights[kept]
    residuals, points = task.y[kept] - predictions, task.coordinates[kept]
    folds = Folds.deal(kept.size, np.random.default_rng(task.seed), _STUMP_FOLDS)
    features = sparse.csr_array(points) if sparse.issparse(points) else pd.DataFrame(points)
    for table in (pd.DataFrame(predictions), features):
        residuals -= boosted(residuals, weights, CodedTable.of(table), folds, additive(_STUMPS))
    errors[kept] = residuals**2
    return errors
