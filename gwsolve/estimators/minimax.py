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
from gwsolve.estimators.linear import LinearLearner
from gwsolve.estimators.task import Learner, held_out
from gwsolve.numerics.descent import descend
from gwsolve.rules.base import Property

#: A model whose training loss is below this share of its held-out loss has memorised its rows.
_MEMORISED = 0.8
#: The recent worst cases that may be mixed to bound the optimum, and the numbers they may hold.
_BUNDLE, _BUNDLE_NUMBERS = 40, 10**7
_DESCENT_STEPS, _REFITS, _HELD_OUT_REFITS = 1000, 60, 4


@dataclass(frozen=True, eq=False)
class Fit:
    model: Any
    weights: Floats
    n_iter: int
    gap: float = np.nan
    converged: bool = True


def minimax_by_descent(
    learner: LinearLearner,
    adversary: Adversary,
    tol: float,
    max_iter: int | None,
    is_cautious: bool,
) -> Fit:
    """The worst case is convex in the losses, and its weights are its gradient."""
    recent: deque[Attack] = deque(maxlen=min(_BUNDLE, 1 + _BUNDLE_NUMBERS // learner.task.y.size))

    def worst_case(model: Floats) -> tuple[float, Floats]:
        losses, slopes = learner.losses_and_slopes(model)
        recent.append(attack := adversary.attack(losses))
        penalty, gradient = learner.penalty_and_gradient(model, attack.weights, slopes)
        return attack.objective + penalty, gradient

    limit, ordinary = max_iter or _DESCENT_STEPS, learner.fit(learner.task.base)
    adversary.attack(learner.losses_and_slopes(ordinary)[0])
    best, n_iter = descend(worst_case, ordinary, max(tol, adversary.noise), limit, learner.floor)
    weights, bound = _lower_bound(learner, best.point, list(recent))
    model, value = best.point, best.value
    if is_cautious and (share := safe_share(learner, ordinary, model, weights)) < 1:
        model = ordinary + share * (model - ordinary)
        weights, value = share * weights + (1 - share) * learner.task.base, worst_case(model)[0]
    return Fit(model, weights, n_iter, max(value - bound, 0.0), n_iter < limit)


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
    shortfalls = 1e3 * (values.max() - values) / scale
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
) -> Fit:
    """Refit on a running average of the worst cases, and keep the weights that did best."""
    task = learner.task
    predict, ordinary, is_held_out = honest_predictor(learner)
    weights, predictions, charge = task.base, ordinary, 0.0
    best, least, bound = weights, np.inf, -np.inf
    is_robust = Property.ADVERSARIAL not in adversary.rule.properties
    for n_iter in range(1, (max_iter or (_HELD_OUT_REFITS if is_held_out else _REFITS)) + 1):
        if is_cautious and not is_harmless(task, ordinary, predictions):
            break
        losses = task.losses(predictions)
        attack = adversary.attack(losses)
        bound = max(bound, float(weights @ losses) - charge)
        if attack.objective < least or is_robust:
            best, least = weights, attack.objective
        # A robust rule must forget the base weights quickly, because they hold the outliers.
        step = max(2 / (n_iter + 1), 0.25) if is_robust else 2 / (n_iter + 4)
        change = np.abs(attack.weights - weights).sum()
        if change <= 1e-4 or (not is_robust and least - bound <= max(tol, 1e-4) * abs(least)):
            break
        weights, charge = (
            weights + step * (attack.weights - weights),
            charge + step * (attack.charge - charge),
        )
        predictions = predict(weights)
    gap = np.nan if is_robust else max(least - bound, 0.0)
    return Fit(learner.fit(best), best, n_iter, gap)
