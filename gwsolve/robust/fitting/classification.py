"""The robust fit of one class against another."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.linear.losses import log_loss
from gwsolve.linear.newton import NewtonModel
from gwsolve.robust.detection.leverage import Leverage, isolation
from gwsolve.robust.detection.subsets import sample_of
from gwsolve.robust.fitting.alternation import Alternated, Alternation
from gwsolve.robust.fitting.weighting import Limits, Weighting, inliers

#: Log losses at which a row starts to lose weight and has none, for classes of equal size:
#: odds of about 50 and 1,000 to 1 against its label.
_SUSPECT, _OUTLYING = 4.0, 7.0
#: A class with less than this share of inner rows lies apart from the bulk.
_APART = 0.2
#: The start needs only the boundary's rough place: so many rows a class, and a loose tolerance.
_START_ROWS, _START_LOOP = 1500, Alternation(max_iter=30, tol=0.05, patience=5)
#: Inner rows may be separable, so the start has this penalty, as ``1/C``, whatever the fit's.
_START_RIDGE = 0.5
#: A gain or a cost below one point of accuracy is no reason to prefer one fit to another.
_POINT = 0.01


def class_leverage(
    scaled: Floats, is_continuous: np.ndarray, codes: np.ndarray, rng: np.random.Generator
) -> Leverage:
    """A class that lies apart from the bulk is judged from its own centre, so it is not all far."""
    overall = isolation([Leverage.of(scaled, is_continuous, rng)])
    distance, inner = overall.distance.copy(), overall.inner.copy()
    for code in range(codes.max() + 1):
        rows = np.flatnonzero(codes == code)
        if inner[rows].mean() < _APART:
            points = scaled[rows] - np.median(scaled[rows], axis=0)
            own = isolation([Leverage.of(points, is_continuous, rng)])
            distance[rows], inner[rows] = own.distance, own.inner
    return Leverage(distance, inner)


def robust_classification(
    model: NewtonModel, leverage: Leverage, weighting: Weighting, loop: Alternation
) -> Alternated:
    """Fit ``model``, whose loss is the log loss."""
    priors = {sign: float(np.mean(model.y == sign)) for sign in (-1, 1)}
    rng = np.random.default_rng(weighting.seed)
    model.move(_start(model, leverage, priors, rng))
    # A rare class is a surprise wherever it appears, so its rows get that much more room.
    room = np.where(model.y > 0, *(max(-np.log(2 * priors[sign]), 0.0) for sign in (1, -1)))
    limits = Limits(_SUSPECT + room, _OUTLYING + room)

    def weigh(leverage: Leverage, losses: Floats) -> Floats:
        trusted = leverage.trusted(fits=losses <= np.log(2) + room)
        return weighting.automatic(losses, limits) * trusted + 1e-300

    outcome = loop.run(model, partial(weigh, leverage))
    if (ordinary := _harmless_ordinary_fit(model, inliers(outcome.weights), rng)) is None:
        return outcome
    model.move(ordinary)
    return loop.run(model, partial(weigh, replace(leverage, distance=np.zeros(model.y.size))))


def _harmless_ordinary_fit(
    model: NewtonModel, is_kept: np.ndarray, rng: np.random.Generator
) -> Floats | None:
    """The ordinary fit, if it gets the rejected rows right at next to no cost to the others.

    Then they do not contradict the bulk; the central rows only had nothing to say about them.
    """
    if 1 - is_kept.mean() <= _POINT:
        return None
    rows = sample_of(np.arange(is_kept.size), rng, _START_ROWS)
    ordinary = _rough_fit(model, rows, np.full(rows.size, 1 / rows.size))
    gains = 1.0 * (ordinary.y * ordinary.scores > 0) - (ordinary.y * model.scores[rows] > 0)
    gain, cost = gains[~is_kept[rows]].sum(), -gains[is_kept[rows]].sum()
    is_harmless = gain > _POINT * rows.size and cost <= _POINT * rows.size
    return ordinary.parameters if is_harmless else None


def _start(
    model: NewtonModel, leverage: Leverage, priors: dict[int, float], rng: np.random.Generator
) -> Floats:
    """The fit to a sample of the inner rows, with each class at its true share."""
    parts = {
        sign: sample_of(np.flatnonzero(leverage.inner & (model.y == sign)), rng, _START_ROWS)
        for sign in priors
    }
    shares = np.concatenate([np.full(p.size, priors[sign] / p.size) for sign, p in parts.items()])
    return _rough_fit(model, np.concatenate(list(parts.values())), shares).parameters


def _rough_fit(model: NewtonModel, rows: np.ndarray, shares: Floats) -> NewtonModel:
    design = model.design.subset(rows).with_ridge(_START_RIDGE / rows.size)
    fit = NewtonModel(design, model.y[rows], log_loss)
    _START_LOOP.run(fit, lambda _: shares)
    return fit


def combined(subsets: Sequence[Any], outcomes: Sequence[Alternated], size: int) -> Alternated:
    """A row is as doubtful as it is in any of the binary problems."""
    weights = np.ones(size)
    for rows, outcome in zip(subsets, outcomes, strict=True):
        weights[rows] = np.minimum(weights[rows], outcome.weights / outcome.weights.max())
    n_iter = max(outcome.n_iter for outcome in outcomes)
    return Alternated(weights + 1e-300, n_iter, all(outcome.converged for outcome in outcomes))
