"""Train against the worst case: the paper's Equation 3."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import nnls

from gwsolve.arguments.arrays import Floats
from gwsolve.estimators.adversary import Adversary, Attack
from gwsolve.estimators.linear_learner import LinearLearner
from gwsolve.estimators.task import Learner, held_out
from gwsolve.numerics.descent import descend

#: A model whose training loss is below this share of its held-out loss has memorised its rows.
_MEMORISED = 0.8
#: The recent worst cases that may be mixed to bound the optimum, and the numbers they may hold.
_BUNDLE, _BUNDLE_NUMBERS = 40, 10**7
#: In that mixture, falling short of the worst case costs far more than a pull that is left over.
_SHORTFALL_COST = 1e3
#: The default budgets. A held-out refit costs a fit for each fold, so it gets few.
_DESCENT_STEPS, _REFITS, _HELD_OUT_REFITS = 1000, 60, 4
#: A running average closes its gap slowly, so refitting stops at this gap or change of weights.
_REFIT_TOL = 1e-4
#: A stall at a kink, or the end of the default budget, is no failure within this relative gap.
_NEAR_ENOUGH = 1e-2
#: Worst cases are averaged with steps 2/(k + 4): Frank–Wolfe's, delayed to keep the first mild.
_STEP_DELAY = 4
#: A robust rule must forget early weights quickly, because they hold the outliers.
_LEAST_ROBUST_STEP = 0.25

_OUT_OF_STEPS = "it reached max_iter; raise max_iter"
_STALLED = "its line search failed; try a weaker or smoother rule, or a larger ridge"


@dataclass(frozen=True, eq=False)
class Solved:
    """``before`` and ``after`` are the worst cases of the ordinary fit and of ``model``.

    ``failure`` is why training stopped short of the optimum, with the remedy.
    """

    model: Any
    weights: Floats
    before: Attack
    after: Attack
    is_held_out: bool = False
    n_iter: int = 1
    gap: float = np.nan
    failure: str | None = None


def averaging_step(count: int) -> float:
    """The share of the ``count``-th worst case in the running average."""
    return 2 / (count + _STEP_DELAY)


def minimax_by_descent(
    learner: LinearLearner, adversary: Adversary, tol: float, max_iter: int | None
) -> Solved:
    """The worst case is convex in the losses, and its weights are its gradient."""
    recent: deque[Attack] = deque(maxlen=min(_BUNDLE, 1 + _BUNDLE_NUMBERS // learner.task.y.size))

    def worst_case(model: Floats) -> tuple[float, Floats]:
        losses, slopes = learner.losses_and_slopes(model)
        recent.append(attack := adversary.attack(losses))
        penalty, gradient = learner.penalty_and_gradient(model, attack.weights, slopes)
        return attack.objective + penalty, gradient

    limit, ordinary = max_iter or _DESCENT_STEPS, learner.fit(learner.task.base)
    before = adversary.attack(learner.losses_and_slopes(ordinary)[0])
    descent = descend(worst_case, ordinary, max(tol, adversary.noise), limit, learner.floor)
    model, value = descent.best.point, descent.best.value
    weights, bound = _lower_bound(learner, model, list(recent))
    failure = _OUT_OF_STEPS if descent.n_iter == limit else None
    if descent.is_stalled and value - bound > _NEAR_ENOUGH * abs(value) + learner.floor:
        failure = _STALLED
    losses = learner.losses_and_slopes(model)[0]
    # The model's own worst case is among the recent ones, unless the descent stalled long before.
    after = max(recent, key=lambda attack: float(attack.weights @ losses) - attack.charge)
    after = _applied(after, losses, learner.task.base)
    gap = max(value - bound, 0.0)
    return Solved(model, weights, before, after, n_iter=descent.n_iter, gap=gap, failure=failure)


def _applied(attack: Attack, losses: Floats, base: Floats) -> Attack:
    """The same weights, on other losses."""
    objective = float(attack.weights @ losses) - attack.charge
    return attack._replace(objective=objective, mean=float(base @ losses))


def _lower_bound(
    learner: LinearLearner, model: Floats, attacks: list[Attack]
) -> tuple[Floats, float]:
    """Any mixture of worst cases is in the ball, so the best fit to one bounds the optimum.

    At a kink no single one will do: mix those that are nearly worst so that their pulls cancel.
    """
    losses, slopes = learner.losses_and_slopes(model)
    values = np.array([attack.weights @ losses - attack.charge for attack in attacks])
    pulls = np.array(
        [learner.penalty_and_gradient(model, attack.weights, slopes)[1] for attack in attacks]
    )
    scale = np.sqrt(abs(values.max())) or 1.0
    shortfalls = _SHORTFALL_COST * (values.max() - values) / scale
    system = np.vstack([pulls.T / scale, shortfalls / scale, np.ones(values.size)])
    shares = nnls(system, np.eye(1, len(system), len(system) - 1)[0], maxiter=100 * values.size)[0]
    shares /= shares.sum()
    weights = shares @ np.array([attack.weights for attack in attacks])
    learner.latest = model
    least = learner.weighted(weights, learner.fit(weights))[0]
    return weights, least - float(shares @ [attack.charge for attack in attacks])


class Predictor(NamedTuple):
    """Predicts the training rows under given weights. ``ordinary`` is that for the base weights."""

    predict: Callable[[Floats], Floats]
    ordinary: Floats
    is_held_out: bool


def honest_predictor(learner: Learner) -> Predictor:
    """In sample, unless the model has memorised its rows and so has no loss to reweight."""
    task = learner.task

    def in_sample(weights: Floats) -> Floats:
        return learner.predict(learner.fit(weights))

    fitted = in_sample(task.base)
    if not isinstance(learner, LinearLearner):
        unseen = held_out(learner, task.base)
        if task.base @ task.losses(fitted) < _MEMORISED * (task.base @ task.losses(unseen)):
            return Predictor(partial(held_out, learner), unseen, True)
    return Predictor(in_sample, fitted, False)


def minimax_by_refitting(
    learner: Learner, adversary: Adversary, tol: float, max_iter: int | None
) -> Solved:
    """Refit on a running average of the worst cases, and keep the weights that did best."""
    task = learner.task
    predict, ordinary, is_held_out = honest_predictor(learner)
    weights, predictions, charge = task.base, ordinary, 0.0
    before = after = adversary.attack(task.losses(ordinary))
    best, bound, failure = weights, -np.inf, None
    is_robust = adversary.rule.discounts_outliers
    for n_iter in range(1, (max_iter or (_HELD_OUT_REFITS if is_held_out else _REFITS)) + 1):
        losses = task.losses(predictions)
        latest = adversary.attack(losses) if n_iter > 1 else before
        bound = max(bound, float(weights @ losses) - charge)
        if latest.objective < after.objective or is_robust:
            best, after = weights, latest
        step = max(2 / (n_iter + 1), _LEAST_ROBUST_STEP) if is_robust else averaging_step(n_iter)
        least = after.objective
        is_optimal = not is_robust and least - bound <= max(tol, _REFIT_TOL) * abs(least)
        if is_optimal or np.abs(latest.weights - weights).sum() <= _REFIT_TOL:
            break
        weights = weights + step * (latest.weights - weights)
        charge += step * (latest.charge - charge)
        predictions = predict(weights)
    else:
        # The robust rules seek no minimum, so their default budget is the method.
        is_near = is_robust or least - bound <= _NEAR_ENOUGH * abs(least)
        failure = None if is_near and max_iter is None else _OUT_OF_STEPS
    gap = np.nan if is_robust else max(least - bound, 0.0)
    return Solved(learner.fit(best), best, before, after, is_held_out, n_iter, gap, failure)


def reweighted_once(learner: Learner, adversary: Adversary) -> Solved:
    """Fit, take one worst case, and refit: the scheme of the paper's experiments."""
    task, predictor = learner.task, honest_predictor(learner)
    before = adversary.attack(task.losses(predictor.ordinary))
    model = learner.fit(before.weights)
    refitted = (
        predictor.predict(before.weights) if predictor.is_held_out else learner.predict(model)
    )
    after = _applied(before, task.losses(refitted), task.base)
    return Solved(model, before.weights, before, after, predictor.is_held_out)
