"""A first regression fit that outliers cannot capture, and the noise that it shows."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from gwsolve.arguments.arrays import Floats
from gwsolve.linear.losses import squared_error
from gwsolve.linear.newton import Design, NewtonModel
from gwsolve.robust.detection.leverage import Leverage
from gwsolve.robust.detection.subsets import sample_of

#: A Gaussian's standard deviation over its median absolute value.
MEDIAN_TO_SIGMA = float(1 / ndtri(0.75))
#: A few trimming steps tell a good start from a bad one (Rousseeuw and Van Driessen, 2006).
_STARTS, _TRIMMING_STEPS, _REFINING_STEPS = 10, 4, 12
#: Below this many rows, fits are cheap and have more local optima, so the starts are tripled.
_FEW_ROWS = 100
#: The fit needs only to be near, but its noise sets every limit, so that gets the larger sample.
_FIT_ROWS, _NOISE_ROWS, _ROWS_A_COLUMN = 600, 4000, 10
#: The inner rows serve alone if they have this many to spare beyond that for each column.
_SPARE_ROWS = 30
#: A trimmed fit keeps just over half of the rows.
_KEPT = 0.55
#: Rows that are left out keep this trace of weight, to settle a coefficient that only they inform.
TRACE = 1e-9
#: Tukey's bisquare with this reach gives a scale that is right for Gaussian noise and that
#: half of the rows cannot break (Rousseeuw and Yohai, 1984).
_REACH = 1.548
#: Residuals beyond this many deviations inflate that scale, so all but a few are set aside.
_GROSS, _GROSS_SHARE, _GROSS_ROWS = 4.0, 0.1, 5


class Start(NamedTuple):
    parameters: Floats
    noise: float


def robust_start(design: Design, y: Floats, leverage: Leverage, rng: np.random.Generator) -> Start:
    """An S-estimate on a sample of the inner rows, from the best of several trimmed fits."""
    width = design.matrix.shape[1]
    enough = _ROWS_A_COLUMN * width
    pool = leverage.inner
    if pool.sum() < enough + _SPARE_ROWS:
        pool = leverage.distance <= 1
    rows = sample_of(np.flatnonzero(pool), rng, max(_FIT_ROWS, enough))
    parameters = _s_estimate(design.subset(rows).with_ridge(0.0), y[rows], rng)
    judges = sample_of(np.arange(y.size), rng, max(_NOISE_ROWS, enough))
    losses = np.sort((design.matrix[judges] @ parameters - y[judges]) ** 2)
    variance = _variance(losses, width)
    for _ in range(2):
        usual = np.searchsorted(losses, _GROSS**2 * variance, "right")
        usual += int(_GROSS_SHARE * losses.size + _GROSS_ROWS)
        variance = _variance(losses[: max(usual, (losses.size + width) // 2 + 1)], width)
    return Start(parameters, float(np.sqrt(variance)))


def _s_estimate(design: Design, y: Floats, rng: np.random.Generator) -> Floats:
    width, spans = design.matrix.shape[1], np.abs(y - np.median(y))
    starts = [np.ones(y.size), 1.0 * (spans <= np.median(spans))]
    starts += [
        1.0 * (rng.permutation(y.size) <= width)
        for _ in range(_STARTS * (3 if y.size < _FEW_ROWS else 1))
    ]
    fits = [_trimmed(NewtonModel(design, y, squared_error), weights) for weights in starts]
    model = min(fits, key=lambda fit: _variance(fit.losses(), width, steps=4))
    for _ in range(_REFINING_STEPS):
        reach = _REACH**2 * _variance(model.losses(), width, steps=8) + 1e-300
        model.refit((1 - np.minimum(model.losses(), reach) / reach) ** 2 + TRACE)
    return model.parameters


def _trimmed(model: NewtonModel, weights: Floats) -> NewtonModel:
    size, width = model.design.matrix.shape
    kept = min(int(_KEPT * size + width / 2), size - 1)
    for _ in range(_TRIMMING_STEPS):
        model.refit(weights + TRACE)
        weights = 1.0 * (model.losses() <= np.partition(model.losses(), kept)[kept])
    return model


def _variance(losses: Floats, width: int, steps: int = 20) -> float:
    """The bisquare M-estimate of scale, squared, allowing for ``width`` fitted parameters."""
    spare = max(losses.size - width, 1)
    middle = losses.size - (spare + 1) // 2
    variance = MEDIAN_TO_SIGMA**2 * float(np.partition(losses, middle)[middle])
    for _ in range(steps if variance else 0):
        inside = 1 - np.minimum(losses, _REACH**2 * variance) / (_REACH**2 * variance)
        variance *= 2 * float(losses.size - inside @ (inside * inside)) / spare
    return variance
