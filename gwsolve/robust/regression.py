"""The robust regression: find the outliers with a strict fit, then fit the rest as they need.

The strict fit is an MM-estimate. It is right for Gaussian noise, but takes any longer tail for
outliers and so follows the mode. Its residuals show which case holds.
"""

from dataclasses import replace

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.linear.newton import NewtonModel
from gwsolve.robust.alternation import Alternation, Outcome
from gwsolve.robust.leverage import Leverage
from gwsolve.robust.samples import Copies
from gwsolve.robust.start import MEDIAN_TO_SIGMA, TRACE, robust_start
from gwsolve.robust.tails import tail_end
from gwsolve.robust.ties import natural_heap, resolution
from gwsolve.robust.weighting import Limits, Weighting

#: Residuals, in standard deviations, of a doubtful row and of one with no weight in the strict fit.
#: The second makes it 95% as efficient as least squares on Gaussian noise.
_SUSPECT, _OUTLYING = 3.0, 4.685
#: Huber's loss is as efficient when it bends at this many standard deviations.
HUBER_BEND = 1.35
#: Where most rows fit exactly, the noise is rounding: this share of a typical target.
_ROUNDING = 1e-10
#: The strict fit shows the outliers once its steps are below this many standard deviations.
_SCREENING_TOL = 0.02
#: On Gaussian noise, the logarithm of the residuals' root mean square over their robust scale has
#: a standard error of about 0.65/√n. This is three of them.
_SAMPLING_ERROR = 2.0
#: Medians are taken over about this many rows.
_MEDIAN_ROWS = 4000


def robust_regression(
    model: NewtonModel,
    is_continuous: np.ndarray,
    copies: Copies,
    weighting: Weighting,
    loop: Alternation,
    rng: np.random.Generator,
) -> Outcome:
    """Fit ``model``, whose loss is the squared error, and set its noise."""
    y, width = model.y, model.design.matrix.shape[1]
    too_few = 2 * copies.heaviest(width + 1)
    if y.size < too_few:
        # Half of the rows can be fitted exactly, so none can be told for an outlier.
        model.noise = float(y.std()) or 1.0
        return loop.run(model, np.ones_like)
    leverage = Leverage.of(model.design.features, is_continuous, rng)
    in_heap = natural_heap(y)
    if (~in_heap).sum() < too_few:
        model.noise = float(y.std()) or 1.0
        return _huber_fit(model, np.ones(y.size), in_heap, leverage, loop)
    _start(model, np.flatnonzero(~in_heap) if in_heap.any() else slice(None), leverage, rng)
    limits = Limits((_SUSPECT * model.noise) ** 2, (_OUTLYING * model.noise) ** 2, fading=0.0)

    def strictly(losses: Floats) -> Floats:
        weights = weighting.automatic(losses, limits) * leverage.trusted(losses <= limits.suspect)
        return _with_trace(weights * ~in_heap, model, leverage)

    screening = replace(loop, tol=max(loop.tol or 0.0, _SCREENING_TOL)).run(model, strictly)
    is_outlier = _outliers(model, in_heap, leverage)
    if in_heap.any() or not _is_gaussian(model, ~is_outlier, leverage):
        outcome = _huber_fit(model, weighting.excluding(is_outlier), in_heap, leverage, loop)
    else:
        outcome = loop.run(model, strictly)
    return outcome._replace(n_iter=min(screening.n_iter + outcome.n_iter, loop.max_iter))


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


def _outliers(model: NewtonModel, in_heap: np.ndarray, leverage: Leverage) -> np.ndarray:
    """Rows that lie beyond the tail of the residuals, or of the features without fitting."""
    sizes, isolated = np.sqrt(model.losses()) / model.noise, leverage.beyond_the_tail()
    end = tail_end(sizes[~in_heap & (isolated.distance <= 1)], _OUTLYING)
    return ((sizes > end) & ~in_heap) | ~isolated.trusted(sizes <= _SUSPECT)


def _is_gaussian(model: NewtonModel, rows: np.ndarray, leverage: Leverage) -> bool:
    """Whether the residuals of ``rows`` are no wider than the robust scale says."""
    spare = max(rows.sum() - model.parameters.size, 1)
    width = np.sqrt(model.losses()[rows].sum() / spare) / model.noise
    return bool(width <= np.exp(_SAMPLING_ERROR / np.sqrt(spare)))


def _huber_fit(
    model: NewtonModel, kept: Floats, in_heap: np.ndarray, leverage: Leverage, loop: Alternation
) -> Outcome:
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
