"""A linear model that steps by weighted least squares, under any of the supported losses."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.linear_model import ElasticNet, Ridge

from gwsolve.arguments.arrays import Floats
from gwsolve.robust.alternation import Alternation, Outcome
from gwsolve.robust.leverage import robust_scales
from gwsolve.robust.weighting import Weighting

#: From scores and targets: the loss, its derivative, and the curvature to step by.
Loss = Callable[[Floats, Floats], tuple[Floats, Floats, Floats | float]]

PENALTY_OPTIONS = ("alpha", "penalty", "l1_ratio", "fit_intercept")
_BLOCK = 8192


def squared_error(scores: Floats, y: Floats) -> tuple[Floats, Floats, float]:
    """Unhalved, as ``c`` expects. The derivatives are of half of it, as ``alpha`` expects."""
    residuals = scores - y
    return residuals**2, residuals, 1.0


def huber_loss(epsilon: float, scores: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    residuals = scores - y
    slopes = np.clip(residuals, -epsilon, epsilon)
    return (
        slopes * (2 * residuals - slopes),
        slopes,
        epsilon / np.maximum(np.abs(residuals), epsilon),
    )


def log_loss(scores: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    margins = y * scores
    doubt = expit(-margins)
    losses = np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)
    return losses, -y * doubt, np.maximum(doubt * (1 - doubt), 1e-3 * doubt + 1e-12)


def hinge(scores: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """The corner is rounded over 1% of the margin, which gives Newton's method a curvature."""
    short = 1 - y * scores
    size = np.hypot(short, 0.01)
    return (
        (short + size) / 2,
        -y * (1 + short / size) / 2,
        (0.003 + (0.01 / size) ** 2) / (2 * size),
    )


def squared_hinge(scores: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    short = np.maximum(1 - y * scores, 0)
    return short**2, -2 * y * short, 2.0 * (short > 0) + 1e-9


def modified_huber(scores: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    short = np.maximum(1 - y * scores, 0)
    capped = np.minimum(short, 2)
    return (
        capped * (2 * short - capped),
        -2 * y * capped,
        4 * (short > 0) / np.maximum(short, 2) + 1e-9,
    )


@dataclass(frozen=True, eq=False)
class Design:
    """Features with median 0 and spread 1, then a column of ones if there is an intercept.

    ``l1`` and ``l2`` act on the caller's coefficients, as in SGD; ``ridge`` on the scaled ones.
    """

    matrix: Floats
    centre: Floats
    spread: Floats
    is_continuous: np.ndarray
    l1: float
    l2: float
    ridge: float

    @classmethod
    def of(
        cls, X: Floats, options: dict[str, Any], ridge: float, rng: np.random.Generator
    ) -> "Design":
        centre, spread, is_continuous = robust_scales(X, rng)
        has_intercept = options.get("fit_intercept", True)
        centre = centre * has_intercept
        matrix = np.ones((len(X), X.shape[1] + has_intercept))
        np.divide(X - centre, spread, out=matrix[:, : X.shape[1]])
        if not options.keys() & {"alpha", "penalty", "l1_ratio"}:
            return cls(matrix, centre, spread, is_continuous, 0.0, 0.0, ridge)
        penalty = options.get("penalty", "l2")
        alpha = options.get("alpha", 1e-4) * (penalty is not None)
        share = {"l1": 1.0, "elasticnet": options.get("l1_ratio") or 0.15}.get(penalty, 0.0)
        return cls(matrix, centre, spread, is_continuous, alpha * share, alpha * (1 - share), 0.0)

    @property
    def features(self) -> Floats:
        return self.matrix[:, : self.spread.size]

    @property
    def has_intercept(self) -> bool:
        return self.matrix.shape[1] > self.spread.size

    def subset(self, rows: np.ndarray) -> "Design":
        return replace(self, matrix=self.matrix[rows])

    def coefficients(self, parameters: Floats) -> tuple[Floats, float]:
        slopes = parameters[: self.spread.size] / self.spread
        return slopes, float(parameters[-1] * self.has_intercept - self.centre @ slopes)

    def penalty(self, parameters: Floats) -> float:
        scaled = parameters[: self.spread.size]
        slopes = scaled / self.spread
        squares = self.ridge * (scaled @ scaled) + (self.l2 * (slopes @ slopes) if self.l2 else 0)
        return float(squares / 2 + self.l1 * np.abs(slopes).sum())

    def newton(self, parameters: Floats, scores: Floats, pull: Floats, stiffness: Floats) -> Floats:
        """The least of the penalty plus Σ pull·Δscore + ½·stiffness·Δscore²."""
        if self.l1 or self.matrix.shape[1] > max(len(scores), 200):
            return self._by_library(scores - pull / np.maximum(stiffness, 1e-300), stiffness)
        shrink = np.zeros(parameters.size)
        shrink[: self.spread.size] = self.ridge + (self.l2 / self.spread**2 if self.l2 else 0)
        gram = np.diag(shrink)
        for start in range(0, len(scores), _BLOCK):
            block = self.matrix[start : start + _BLOCK]
            gram += (block.T * stiffness[start : start + _BLOCK]) @ block
        unit = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1.0))
        gradient = (pull @ self.matrix + shrink * parameters) / unit
        return parameters - np.linalg.lstsq(gram / unit / unit[:, None], gradient, 1e-13)[0] / unit

    def _by_library(self, target: Floats, stiffness: Floats) -> Floats:
        units = self.spread if self.l1 or self.l2 else 1.0
        alpha = self.l1 + self.l2 + self.ridge
        if self.l1:
            solver = ElasticNet(alpha / stiffness.sum(), l1_ratio=self.l1 / alpha, max_iter=10_000)
        else:
            solver = Ridge(max(alpha, 1e-10))
        solver.set_params(fit_intercept=self.has_intercept).fit(
            self.features * units, target, stiffness
        )
        return np.append(solver.coef_ * units, [solver.intercept_] * self.has_intercept)


class LinearModel:
    """``noise`` is the unit in which steps are measured. ``emphasis`` multiplies the weights."""

    def __init__(
        self, design: Design, y: Floats, loss: Loss, parameters: Floats | None = None
    ) -> None:
        self.design, self.y, self.loss = design, y, loss
        self.noise = 1.0
        self.emphasis: Floats | None = None
        self.move(np.zeros(design.matrix.shape[1]) if parameters is None else parameters)

    def losses(self) -> Floats:
        return self.terms[0]

    def refit(self, weights: Floats) -> float:
        weights = weights if self.emphasis is None else weights * self.emphasis
        start, scores, (losses, slopes, curvature) = self.parameters, self.scores, self.terms
        step = self.design.newton(start, scores, weights * slopes, weights * curvature) - start
        self.move(start + step)
        # The regression losses' steps never overshoot; Newton's steps on a margin can.
        if self.loss in CLASS_LOSSES.values():
            before = weights @ losses + self.design.penalty(start)
            for _ in range(30):
                if weights @ self.terms[0] + self.design.penalty(self.parameters) <= before * (
                    1 + 1e-12
                ):
                    break
                self.move(start + (step := step / 2))
        return float(np.sqrt(weights @ (self.scores - scores) ** 2) / self.noise)

    def continued(
        self, loss: Loss, weighting: Weighting, loop: Alternation, robust: Outcome
    ) -> tuple["LinearModel", Outcome]:
        """From the default fit, go on under the caller's own loss, ``c`` or ``k``."""
        model = LinearModel(self.design, self.y, loss, self.parameters)
        model.noise, model.emphasis = self.noise, self.emphasis
        return model, loop.run(
            model, (lambda _: robust.weights) if weighting.is_automatic else weighting.explicit
        )

    def move(self, parameters: Floats) -> None:
        self.parameters, self.scores = parameters, self.design.matrix @ parameters
        self.terms = self.loss(self.scores, self.y)


CLASS_LOSSES: dict[str, Loss] = {
    "log_loss": log_loss,
    "log": log_loss,
    "hinge": hinge,
    "squared_hinge": squared_hinge,
    "modified_huber": modified_huber,
}
