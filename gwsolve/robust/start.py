"""A first regression fit that outliers cannot capture, and the noise that it shows."""

from dataclasses import replace

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.robust.leverage import Leverage, sample_of
from gwsolve.robust.linear import Design, LinearModel, squared_error

_STARTS, _TRIMMING_STEPS, _REFINING_STEPS = 10, 4, 12
#: Tukey's bisquare with this reach gives a scale that is right for Gaussian noise and that
#: half of the rows cannot break (Rousseeuw and Yohai, 1984).
_REACH = 1.548
#: Gross outliers inflate that scale, so all but this share of the rows, plus five, are set aside.
_GROSS, _GROSS_SHARE = 4.0, 0.1


def robust_start(
    design: Design, y: Floats, leverage: Leverage, rng: np.random.Generator
) -> tuple[Floats, float]:
    """An S-estimate on a sample of the inner rows, from the best of several trimmed fits."""
    width = design.matrix.shape[1]
    pool = leverage.inner if leverage.inner.sum() >= 10 * width + 30 else leverage.distance <= 1
    rows = sample_of(np.flatnonzero(pool), rng, max(600, 10 * width))
    part, target = replace(design.subset(rows), l1=0.0, l2=0.0), y[rows]
    spans = np.abs(target - np.median(target))
    starts = [np.ones(rows.size), 1.0 * (spans <= np.median(spans))]
    # Small problems are cheap, and have more local optima.
    starts += [
        1.0 * (rng.permutation(rows.size) <= width)
        for _ in range(_STARTS * (3 if rows.size < 100 else 1))
    ]
    fits = [_trimmed(LinearModel(part, target, squared_error), weights) for weights in starts]
    model = min(fits, key=lambda fit: _variance(fit.losses(), width, 4))
    for _ in range(_REFINING_STEPS):
        reach = _REACH**2 * _variance(model.losses(), width, 8) + 1e-300
        model.refit((1 - np.minimum(model.losses(), reach) / reach) ** 2 + 1e-9)
    judges = sample_of(np.arange(y.size), rng, max(4000, 10 * width))
    losses = np.sort((design.matrix[judges] @ model.parameters - y[judges]) ** 2)
    variance = _variance(losses, width)
    for _ in range(2):
        usual = np.searchsorted(losses, _GROSS**2 * variance, "right") + int(
            _GROSS_SHARE * losses.size + 5
        )
        variance = _variance(losses[: max(usual, (losses.size + width) // 2 + 1)], width)
    return model.parameters, float(np.sqrt(variance))


def _trimmed(model: LinearModel, weights: Floats) -> LinearModel:
    size, width = model.design.matrix.shape
    kept = min(int(0.55 * size + width / 2), size - 1)
    for _ in range(_TRIMMING_STEPS):
        model.refit(weights + 1e-9)
        weights = 1.0 * (model.losses() <= np.partition(model.losses(), kept)[kept])
    return model


def _variance(losses: Floats, width: int, steps: int = 20) -> float:
    """The bisquare M-estimate of scale, squared, allowing for ``width`` fitted parameters."""
    spare = max(losses.size - width, 1)
    middle = losses.size - (spare + 1) // 2
    variance = 1.4826**2 * float(np.partition(losses, middle)[middle])
    for _ in range(steps if variance else 0):
        inside = 1 - np.minimum(losses, _REACH**2 * variance) / (_REACH**2 * variance)
        variance *= 2 * float(losses.size - inside @ (inside * inside)) / spare
    return variance
