"""Judge each row of a regression by a strict fit, which the isolated rows had no part in."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from gwsolve.linear.newton import NewtonModel
from gwsolve.robust.detection.leverage import Leverage, isolation
from gwsolve.robust.detection.octaves import tail_end

#: Residuals, in standard deviations, of a doubtful row and of one with no weight in the strict fit.
#: The second makes it 95% as efficient as least squares on Gaussian noise.
SUSPECT, OUTLYING = 3.0, 4.685
#: On Gaussian noise, the logarithm of the residuals' root mean square over their robust scale has
#: a standard error of about 0.65/√n. This is three of them.
_SAMPLING_ERROR = 2.0
#: The features have a long tail if it holds more than this many far rows, and this share of all.
_FAR_ROWS, _FAR_SHARE = 2, 0.005
#: The edge of the data is this share of the rows, or this many, out of at most so many.
_EDGE, _EDGE_ROWS, _MISFIT_ROWS = 0.03, 6, 4000
#: The data curve if the residuals there drift by a deviation, and by this many standard errors.
_DRIFT, _DRIFT_ERRORS = 1.0, 4.0
#: Unless this share of the rows is isolated and misses: then their nearer kin make the drift.
_WILD = 0.02
#: On a curve, rows may miss by this many times the edge's median: half of it lies further out.
_MISFIT_ROOM = 3.0
#: Isolated rows that fit, and are more than this share of all, are a population of their own.
_FEW = 0.05
#: Fewer are refused if they move the others' fit further than chance would, this often.
_FALSE_ALARM = 1e-3


class Verdict(NamedTuple):
    """Gross rows lie beyond the residuals' tail. Stray ones are isolated, and disagree.

    The strict fit suits the other rows unless they have a long tail, or curve.
    """

    is_gross: np.ndarray
    is_stray: np.ndarray
    is_irregular: bool


def screen(
    model: NewtonModel, in_heap: np.ndarray, views: list[Leverage], isolated: Leverage
) -> Verdict:
    sizes, is_near = np.sqrt(model.losses()) / model.noise, isolated.distance <= 1
    is_wild = np.count_nonzero(~is_near & (sizes > SUSPECT)) > max(_EDGE_ROWS, _WILD * sizes.size)
    misfit = 0.0 if is_wild else _misfit(model, np.flatnonzero(is_near))
    end = tail_end(sizes[is_near & ~in_heap], max(OUTLYING, _MISFIT_ROOM * misfit))
    is_gross = (sizes > end) & ~in_heap
    in_tail = np.count_nonzero(is_near & ~is_gross & (views[0].distance > 1))
    has_long_features = in_tail > max(_FAR_ROWS, _FAR_SHARE * sizes.size)
    if has_long_features:
        # Gross rows that lie amid a tail may have cut it short.
        isolated = isolation(views, ~is_gross)
        is_near |= isolated.distance <= 1
    bulk, is_stray = is_near & ~is_gross, ~is_near & ~isolated.trusted(sizes <= SUSPECT)
    guests = ~is_near & ~is_gross & ~is_stray
    if 0 < guests.mean() <= _FEW and _steers(model, bulk, guests):
        is_stray = ~is_near
    has_long_noise = end > OUTLYING and _is_wide(sizes[bulk], model.parameters.size)
    return Verdict(is_gross, is_stray, bool(has_long_features or has_long_noise or misfit))


def _misfit(model: NewtonModel, rows: np.ndarray) -> float:
    """How many deviations a straight fit misses by at the edge of the data, if they curve; or 0.

    Outliers leave the other rows' residuals centred. A curve or a cap makes those drift off too,
    towards one end of a feature or of the fitted values.
    """
    rows = rows[:: 1 + rows.size // _MISFIT_ROWS]
    residuals = (model.y[rows] - model.scores[rows]) / model.noise
    orders = np.column_stack([model.scores[rows], model.design.features[rows]])
    orders, fits = np.hstack([orders, -orders]), np.abs(residuals) <= OUTLYING
    count = max(int(_EDGE * fits.sum()), _EDGE_ROWS)
    if fits.sum() <= 2 * count:
        return 0.0
    edges = np.argpartition(orders[fits], count, axis=0)[:count]
    drifts = np.abs(residuals[fits][edges].mean(axis=0))
    curves = drifts > max(_DRIFT, _DRIFT_ERRORS / np.sqrt(count))
    edges = np.argpartition(orders[:, curves], count, axis=0)[:count]
    return float(np.abs(np.median(residuals[edges], axis=0)).max(initial=0.0))


def _steers(model: NewtonModel, bulk: np.ndarray, guests: np.ndarray) -> bool:
    """Hausman's test. Wild features can each fit a weak slope, and together still flatten it."""
    fit = model.under(model.loss)
    fit.refit(bulk / bulk.sum())
    alone, variance = fit.scores[bulk], fit.losses()[bulk].mean()
    fit.refit((bulk | guests) / bulk.sum())
    shift = ((fit.scores[bulk] - alone) ** 2).sum()
    return bool(shift > max(variance, model.noise**2) * chdtri(fit.parameters.size, _FALSE_ALARM))


def _is_wide(sizes: np.ndarray, width: int) -> bool:
    """Whether residuals, in units of their robust scale, are wider than Gaussian ones.

    The largest is left out, because one row is no tail.
    """
    spare = max(sizes.size - width - 1, 1)
    mean_square = (sizes @ sizes - sizes.max(initial=0.0) ** 2) / spare
    return bool(mean_square > np.exp(2 * _SAMPLING_ERROR / np.sqrt(spare)))
