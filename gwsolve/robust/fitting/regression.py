"""The robust regression: find the outliers with a strict fit, then fit the rest as they need.

The strict fit is an MM-estimate. It is right for Gaussian noise, but takes any longer tail for
outliers and so follows the mode. Its residuals show which case holds.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.linear.newton import NewtonModel
from gwsolve.robust.detection.judgement import OUTLYING, SUSPECT, screen
from gwsolve.robust.detection.leverage import Leverage, isolation, leverage_views
from gwsolve.robust.detection.subsets import RowCopies
from gwsolve.robust.detection.ties import natural_heap, resolution
from gwsolve.robust.fitting.alternation import Alternated, Alternation
from gwsolve.robust.fitting.start import MEDIAN_TO_SIGMA, TRACE, robust_start
from gwsolve.robust.fitting.weighting import Limits, Weighting

#: Huber's loss is as efficient when it bends at this many standard deviations.
HUBER_BEND = 1.35
#: Where most rows fit exactly, the noise is rounding: this share of a typical target.
_ROUNDING = 1e-10
#: The strict fit shows the outliers once its steps are below this many standard deviations.
_SCREENING_TOL = 0.02
#: Medians are taken over about this many rows.
_MEDIAN_ROWS = 4000


def robust_regression(
    model: NewtonModel,
    is_continuous: np.ndarray,
    copies: RowCopies,
    weighting: Weighting,
    loop: Alternation,
    rng: np.random.Generator,
) -> Alternated:
    """Fit ``model``, whose loss is the squared error, and set its noise."""
    y, width = model.y, model.design.matrix.shape[1]
    too_few = 2 * copies.heaviest(width + 1)
    if y.size < too_few:
        # Half of the rows can be fitted exactly, so none can be told for an outlier.
        model.noise = float(y.std()) or 1.0
        return loop.run(model, np.ones_like)
    views, in_heap = leverage_views(model.design, is_continuous, rng), natural_heap(y)
    isolated = isolation(views)
    leverage = replace(isolated, distance=np.maximum(views[0].distance, isolated.distance))
    if (~in_heap).sum() < too_few:
        model.noise = float(y.std()) or 1.0
        return _huber_fit(model, np.ones(y.size), in_heap, leverage, loop)
    _start(model, np.flatnonzero(~in_heap) if in_heap.any() else slice(None), leverage, rng)
    limits = Limits((SUSPECT * model.noise) ** 2, (OUTLYING * model.noise) ** 2, fading=0.0)

    def strictly(is_barred: np.ndarray, losses: Floats) -> Floats:
        weights = weighting.automatic(losses, limits) * leverage.trusted(losses <= limits.suspect)
        return _with_trace(weights * ~is_barred, model, leverage)

    rough = replace(loop, tol=max(loop.tol or 0.0, _SCREENING_TOL))
    first = rough.run(model, partial(strictly, in_heap | (isolated.distance > 1)))
    verdict = screen(model, in_heap, views, isolated)
    if in_heap.any() or verdict.is_irregular:
        kept = weighting.excluding(verdict.is_stray | verdict.is_gross)
        outcome = _huber_fit(model, kept, in_heap, leverage, loop)
    else:
        outcome = loop.run(model, partial(strictly, verdict.is_stray))
    return outcome._replace(n_iter=min(first.n_iter + outcome.n_iter, loop.max_iter))


def _start(
    model: NewtonModel, rows: np.ndarray | slice, leverage: Leverage, rng: np.random.Generator
) -> None:
    y, part = model.y[rows], leverage.subset(rows)
    if (part.distance > 1).mean() > 0.5:
        # The rows outside a heap may be the far ones, and then they are the bulk.
        part = Leverage(np.zeros(y.size), np.ones(y.size, dtype=bool))
    start = robust_start(model.design.subset(rows), y, part, rng)
    model.move(start.parameters)
    model.noise = max(start.noise, resolution(model.y), _ROUNDING * _median(np.abs(y)), 1e-100)


def _huber_fit(
    model: NewtonModel, kept: Floats, in_heap: np.ndarray, leverage: Leverage, loop: Alternation
) -> Alternated:
    """Huber's estimate on the rows that ``kept`` weighs. A heap would shrink its scale to 0."""
    judges, least = np.flatnonzero((kept > 0) & ~in_heap), model.noise

    def weigh(losses: Floats) -> Floats:
        if judges.size:
            model.noise = max(MEDIAN_TO_SIGMA * np.sqrt(_median(losses[judges])), least)
        bend = HUBER_BEND * model.noise
        return _with_trace(kept * bend / np.maximum(np.sqrt(losses), bend), model, leverage)

    return loop.run(model, weigh)


def _with_trace(weights: Floats, model: NewtonModel, leverage: Leverage) -> Floats:
    """As for least absolute deviations, and less for far rows, so that no row's pull is large."""
    trace = model.noise / np.sqrt(model.noise**2 + model.losses()) / (1 + leverage.distance)
    return weights + TRACE * (weights.max() or 1.0) * trace


def _median(values: Floats) -> float:
    return float(np.median(values[:: 1 + values.size // _MEDIAN_ROWS]))
