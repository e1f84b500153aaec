"""An explicit rule, solved as written. It is weakened only for ``max_cost`` or validation rows."""

from dataclasses import replace

import numpy as np

from gwsolve.estimators.adversary import Adversary
from gwsolve.estimators.linear_learner import LinearLearner
from gwsolve.estimators.minimax import (
    Solved,
    minimax_by_descent,
    minimax_by_refitting,
    reweighted_once,
)
from gwsolve.estimators.recipes.blends import Blends
from gwsolve.estimators.recipes.contest import Contest
from gwsolve.estimators.recipes.settings import Settings
from gwsolve.estimators.task import Learner, Task
from gwsolve.estimators.training_report import Trained, TrainingReport

#: The L1 error of each worst case, which holds the objective to 1e-3.
_TOL = 2e-4
#: A worst case within this share of a blind guess's is no better than it.
_NO_BETTER = 0.01


def minimise_rule(learner: Learner, settings: Settings) -> Trained:
    adversary = _adversary(learner.task, settings)
    if isinstance(learner, LinearLearner) and adversary.rule.trains_by_descent:
        solved = minimax_by_descent(learner, adversary, settings.tol, settings.max_iter)
    else:
        solved = minimax_by_refitting(learner, adversary, settings.tol, settings.max_iter)
    trained, classes = _concluded(learner, settings, solved), learner.task.classes
    if classes is None or adversary.rule.discounts_outliers or trained.model is not solved.model:
        return trained
    blind = (1 - _NO_BETTER) * np.log(classes.size)
    if solved.after.objective < blind or solved.before.mean >= blind:
        return trained
    futility = (
        f"under {settings.rule!r}, giving every class the probability 1/{classes.size} does as "
        "well as this model, whose probabilities may so mean nothing; use a weaker rule, or none"
    )
    report = replace(trained.report, reason=futility)
    return replace(trained, report=report, warning=futility)


def reweight_once_by_rule(learner: Learner, settings: Settings) -> Trained:
    adversary = _adversary(learner.task, settings)
    return _concluded(learner, settings, reweighted_once(learner, adversary))


def _adversary(task: Task, settings: Settings) -> Adversary:
    assert settings.rule is not None
    return Adversary(task, settings.rule, settings.smoothing_or(0), _TOL, settings.say)


def _concluded(learner: Learner, settings: Settings, solved: Solved) -> Trained:
    task = learner.task
    if task.validation or settings.max_cost not in (None, np.inf):
        return replace(_weakened(learner, settings, solved), failure=solved.failure)
    shown = np.sqrt if task.classes is None else np.positive
    is_ordinary = bool(np.allclose(solved.weights, task.base, rtol=1e-9, atol=0))
    report = TrainingReport(
        metric="RMSE" if task.classes is None else "log loss",
        worst_case=f"the worst case of {settings.rule!r}",
        mean_before=float(shown(solved.before.mean)),
        mean_after=float(shown(solved.after.mean)),
        worst_before=float(shown(solved.before.risk)),
        worst_after=float(shown(solved.after.risk)),
        is_held_out=solved.is_held_out,
        max_cost=np.inf,
        kept_ordinary=is_ordinary,
        reason="no weights did better under the rule" if is_ordinary else "as the rule asks",
    )
    return Trained(solved.model, solved.weights, solved.n_iter, report, solved.gap, solved.failure)


def _weakened(learner: Learner, settings: Settings, solved: Solved) -> Trained:
    contest = Contest(learner, replace(settings, max_iter=None), is_free=True)
    entries = Blends(contest, solved.weights).entries(contest.is_affordable)
    worst_case = f"the rows that {settings.rule!r} stresses"
    return contest.finish(entries[0], contest.best(entries), worst_case)
