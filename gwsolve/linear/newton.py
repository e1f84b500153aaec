"""A linear model on few, dense columns, which steps by weighted least squares."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import ElasticNet, Ridge

from gwsolve.arguments.arrays import Floats
from gwsolve.linear.losses import MARGIN_LOSSES, Loss
from gwsolve.linear.penalty import Penalty
from gwsolve.linear.scaling import Scaling

#: Rows a block of the Gram matrix, so that no weighted copy of the whole design is made.
_BLOCK = 8192
#: With more columns than this, and than rows, the dual problem is the cheaper one.
_WIDE = 200
#: Directions with less than this share of the largest curvature are rounding: they do not move.
_NEGLIGIBLE = 1e-13
#: A penalty that only picks the shortest of many exact fits.
_VANISHING_RIDGE = 2e-10
#: A step is halved at most this often, until the objective has not risen by more than rounding.
_HALVINGS, _ROUNDING = 30, 1e-12


@dataclass(frozen=True, eq=False)
class Design:
    """Scaled features, then a column of ones if there is an intercept."""

    matrix: Floats
    scaling: Scaling
    penalty: Penalty

    @classmethod
    def of(cls, X: Floats, scaling: Scaling, penalty: Penalty, has_intercept: bool) -> "Design":
        """``penalty`` has a length for each column of ``X``."""
        scaling = scaling._replace(centre=scaling.centre * has_intercept)
        matrix = np.ones((len(X), X.shape[1] + has_intercept))
        scaling.apply(X, out=matrix[:, : X.shape[1]])
        lengths = np.append(penalty.lengths, [0.0] * has_intercept)
        return cls(matrix, scaling, penalty._replace(lengths=lengths))

    @property
    def features(self) -> Floats:
        return self.matrix[:, : self.scaling.unit.size]

    @property
    def has_intercept(self) -> bool:
        return self.matrix.shape[1] > self.scaling.unit.size

    def subset(self, rows: np.ndarray | slice) -> "Design":
        return replace(self, matrix=self.matrix[rows])

    def with_ridge(self, ridge: float) -> "Design":
        """With no penalty but this one, on the scaled slopes."""
        return replace(self, penalty=Penalty(np.sign(self.penalty.lengths), ridge))

    def coefficients(self, parameters: Floats) -> tuple[Floats, float]:
        """The slopes and the intercept, on the caller's features."""
        slopes = parameters[: self.scaling.unit.size]
        return self.scaling.coefficients(slopes, parameters[-1] * self.has_intercept)

    def newton(self, parameters: Floats, scores: Floats, pull: Floats, stiffness: Floats) -> Floats:
        """The least of the penalty plus Σ pull·Δscore + ½·stiffness·Δscore²."""
        if self.penalty.l1 or self.matrix.shape[1] > max(len(scores), _WIDE):
            return self._by_library(scores - pull / np.maximum(stiffness, 1e-300), stiffness)
        shrink = self.penalty.curvature
        gram = np.diag(shrink)
        for start in range(0, len(scores), _BLOCK):
            block = self.matrix[start : start + _BLOCK]
            gram += (block.T * stiffness[start : start + _BLOCK]) @ block
        unit = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1.0))
        gradient = (pull @ self.matrix + shrink * parameters) / unit
        step = np.linalg.lstsq(gram / unit / unit[:, None], gradient, rcond=_NEGLIGIBLE)[0]
        return parameters - step / unit

    def _by_library(self, target: Floats, stiffness: Floats) -> Floats:
        lengths, l2, l1 = self.penalty
        lengths = lengths[: self.scaling.unit.size]
        if l1:
            alpha = (l1 + l2) / stiffness.sum()
            solver = ElasticNet(alpha, l1_ratio=l1 / (l1 + l2), max_iter=10_000)
        else:
            solver = Ridge(max(l2, _VANISHING_RIDGE))
        solver.set_params(fit_intercept=self.has_intercept)
        solver.fit(self.features / lengths, target, sample_weight=stiffness)
        return np.append(solver.coef_ / lengths, [solver.intercept_] * self.has_intercept)


class NewtonModel:
    """``noise`` is the unit in which steps are measured. ``emphasis`` multiplies the weights."""

    def __init__(
        self,
        design: Design,
        y: Floats,
        loss: Loss,
        parameters: Floats | None = None,
        *,
        emphasis: Floats | None = None,
        noise: float = 1.0,
    ) -> None:
        self.design, self.y, self.loss = design, y, loss
        self.emphasis, self.noise = emphasis, noise
        self.move(np.zeros(design.matrix.shape[1]) if parameters is None else parameters)

    def under(self, loss: Loss) -> "NewtonModel":
        """The same fit, to go on from under another loss."""
        return NewtonModel(
            self.design, self.y, loss, self.parameters, emphasis=self.emphasis, noise=self.noise
        )

    def losses(self) -> Floats:
        return self.terms.losses

    def refit(self, weights: Floats) -> float:
        """Take one step on the weighted loss. Returns its length, in units of the noise."""
        weights = weights if self.emphasis is None else weights * self.emphasis
        start, scores, terms = self.parameters, self.scores, self.terms
        pull, stiffness = weights * terms.slopes, weights * terms.curvature
        step = self.design.newton(start, scores, pull, stiffness) - start
        self.move(start + step)
        # The regression losses' steps never overshoot; Newton's steps on a margin can.
        if self.loss in MARGIN_LOSSES.values():
            penalty = self.design.penalty.value
            limit = (weights @ terms.losses + penalty(start)) * (1 + _ROUNDING)
            for _ in range(_HALVINGS):
                if weights @ self.losses() + penalty(self.parameters) <= limit:
                    break
                self.move(start + (step := step / 2))
        return float(np.sqrt(weights @ (self.scores - scores) ** 2) / self.noise)

    def move(self, parameters: Floats) -> None:
        self.parameters, self.scores = parameters, self.design.matrix @ parameters
        self.terms = self.loss(self.scores, self.y)
