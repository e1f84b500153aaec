"""Judge each row of a regression by a strict fit, which the isolated rows had no part in."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from gwsolve.linear.newton import NewtonModel
from gwsolve.robust.leverage import Leverage, isolation
from gwsolve.robust.tails import tail_end

#: Residuals, in standard deviations, of a doubtful row and of one with no weight in the strict fit.
#: The second makes it 95% as efficient as least squares on Gaussian noise.
SUSPECT, OUTLYING = 3.0, 4.685
#: On Gaussian noise, the logarithm of the residuals' root mean square over their robust scale has
#: a standard error of about 0.65/√n. This is three of them.
_SAMPLING_ERROR = 2.0
#: The features have a long tail if it holds more than this many far rows, and this share of all.
_FAR_ROWS, _FAR_SHARE = 2, 0.005
#: Isolated rows that fit, and are more than this share of all, are a population of their own.
_FEW = 0.05
#: Fewer are refused if they move the others' fit further than chance would, this often.
_FALSE_ALARM = 1e-3


class Verdict(NamedTuple):
    """Gross rows lie beyond the residuals' tail. Stray ones are isolated, and disagree."""

    is_gross: np.ndarray
    is_stray: np.ndarray
    is_long_tailed: bool


def screen(
    model: NewtonModel, in_heap: np.ndarray, views: list[Leverage], isolated: Leverage
) -> Verdict:
    sizes, is_near = np.sqrt(model.losses()) / model.noise, isolated.distance <= 1
    end = tail_end(sizes[is_near & ~in_heap], OUTLYING)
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
    return Verdict(is_gross, is_stray, bool(has_long_features or has_long_noise))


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
