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
from gwsolve.estimators.harm import is_harmless, safe_share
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
class Trained:
    """``failure`` is why training stopped short of the optimum, with the remedy."""

    model: Any
    weights: Floats
    n_iter: int
    gap: float = np.nan
    failure: str | None = None


def minimax_by_descent(
    learner: LinearLearner,
    adversary: Adversary,
    tol: float,
    max_iter: int | None,
    is_cautious: bool,
) -> Trained:
    """The worst case is convex in the losses, and its weights are its gradient."""
    recent: deque[Attack] = deque(maxlen=min(_BUNDLE, 1 + _BUNDLE_NUMBERS // learner.task.y.size))

    def worst_case(model: Floats) -> tuple[float, Floats]:
        losses, slopes = learner.losses_and_slopes(model)
        recent.append(attack := adversary.attack(losses))
        penalty, gradient = learner.penalty_and_gradient(model, attack.weights, slopes)
        return attack.objective + penalty, gradient

    limit, ordinary = max_iter or _DESCENT_STEPS, learner.fit(learner.task.base)
    adversary.attack(learner.losses_and_slopes(ordinary)[0])
    descent = descend(worst_case, ordinary, max(tol, adversary.noise), limit, learner.floor)
    model, value = descent.best.point, descent.best.value
    weights, bound = _lower_bound(learner, model, list(recent))
    failure = _OUT_OF_STEPS if descent.n_iter == limit else None
    if descent.is_stalled and value - bound > _NEAR_ENOUGH * abs(value) + learner.floor:
        failure = _STALLED
    if is_cautious and (share := safe_share(learner, ordinary, model, weights)) < 1:
        model = ordinary + share * (model - ordinary)
        weights, value = share * weights + (1 - share) * learner.task.base, worst_case(model)[0]
    return Trained(model, weights, descent.n_iter, max(value - bound, 0.0), failure)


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
    learner: Learner,
    adversary: Adversary,
    tol: float,
    max_iter: int | None,
    is_cautious: bool,
) -> Trained:
    """Refit on a running average of the worst cases, and keep the weights that did best."""
    task = learner.task
    predict, ordinary, is_held_out = honest_predictor(learner)
    weights, predictions, charge = task.base, ordinary, 0.0
    best, least, bound, failure = weights, np.inf, -np.inf, None
    is_robust = adversary.rule.discounts_outliers
    for n_iter in range(1, (max_iter or (_HELD_OUT_REFITS if is_held_out else _REFITS)) + 1):
        if is_cautious and not is_harmless(task, ordinary, predictions):
            break
        losses = task.losses(predictions)
        attack = adversary.attack(losses)
        bound = max(bound, float(weights @ losses) - charge)
        if attack.objective < least or is_robust:
            best, least = weights, attack.objective
        step = (
            max(2 / (n_iter + 1), _LEAST_ROBUST_STEP) if is_robust else 2 / (n_iter + _STEP_DELAY)
        )
        is_optimal = not is_robust and least - bound <= max(tol, _REFIT_TOL) * abs(least)
        if is_optimal or np.abs(attack.weights - weights).sum() <= _REFIT_TOL:
            break
        weights = weights + step * (attack.weights - weights)
        charge += step * (attack.charge - charge)
        predictions = predict(weights)
    else:
        # The recipe and the robust rules seek no minimum, so their default budget is the method.
        is_near = is_cautious or is_robust or least - bound <= _NEAR_ENOUGH * abs(least)
        failure = None if is_near and max_iter is None else _OUT_OF_STEPS
    gap = np.nan if is_robust else max(least - bound, 0.0)
    return Trained(learner.fit(best), best, n_iter, gap, failure)
