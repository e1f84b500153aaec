"""Linear regression that ignores outliers, in the target and in the features."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin, _fit_context
from sklearn.linear_model import SGDRegressor
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from gwsolve.arguments.arrays import Floats
from gwsolve.robust.alternation import Alternation, Outcome, RobustEstimator, model_options
from gwsolve.robust.leverage import Leverage
from gwsolve.robust.linear import PENALTY_OPTIONS, Design, LinearModel, huber_loss, squared_error
from gwsolve.robust.start import robust_start
from gwsolve.robust.weighting import Limits, Weighting

#: Residuals, in standard deviations, of a doubtful row and of one with no weight.
#: The second makes the fit 95% as efficient as least squares on Gaussian noise.
_SUSPECT, _OUTLYING = 3.0, 4.685
#: Rows that are left out keep a trace of weight, which settles a coefficient that only they inform.
_TRACE = 1e-9


class RobustWeightedRegressor(RegressorMixin, RobustEstimator):
    """Alternates between weights that are small for outliers and an exact weighted fit.

    The parameters and attributes are described in docs/robust.md.

    >>> X, y = [[0], [1], [2], [3], [4], [5], [6]], [1, 3, 5, 7, 9, 11, -500]
    >>> RobustWeightedRegressor().fit(X, y).coef_.round(3)
    array([2.])
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = (
        RobustEstimator._parameter_constraints
        | {
            "loss": [StrOptions({"squared_error", "squared_loss", "huber"})],
            "sgd_args": [dict, None],
        }
    )

    def __init__(
        self,
        weighting: str = "huber",
        max_iter: int = 100,
        c: float | None = None,
        k: int | None = None,
        loss: str = "squared_error",
        sgd_args: dict[str, Any] | None = None,
        tol: float | None = 1e-3,
        n_iter_no_change: int = 10,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.weighting = weighting
        self.max_iter = max_iter
        self.c = c
        self.k = k
        self.loss = loss
        self.sgd_args = sgd_args
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.verbose = verbose
        self.random_state = random_state

    @_fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        used = [*PENALTY_OPTIONS, *["epsilon"] * (self.loss == "huber")]
        options = model_options(self.sgd_args, "sgd_args", used, SGDRegressor)
        weighting, loop = self._setup()
        rng = np.random.default_rng(weighting.seed)
        design = Design.of(X, options, 0.0, rng)
        model, outcome = _robust_fit(design, y.astype(np.float64), weighting, loop, rng)
        if self.loss == "huber" or not weighting.is_automatic:
            epsilon = options.get("epsilon") or 1.35 * model.noise
            loss = partial(huber_loss, epsilon) if self.loss == "huber" else squared_error
            model, outcome = model.continued(loss, weighting, loop, outcome)
        self._record(outcome)
        self.coef_, intercept = design.coefficients(model.parameters)
        self.intercept_ = np.array([intercept])
        self.base_estimator_ = fitted = SGDRegressor(
            self.loss.replace("_loss", "_error"), **options
        )
        fitted.coef_, fitted.intercept_, fitted.n_features_in_ = (
            self.coef_,
            self.intercept_,
            X.shape[1],
        )
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=np.float64) @ self.coef_ + self.intercept_


def _robust_fit(
    design: Design, y: Floats, weighting: Weighting, loop: Alternation, rng: np.random.Generator
) -> tuple[LinearModel, Outcome]:
    size, width = design.matrix.shape
    if size < 2 * width + 2:
        # With so few rows a half of them can be fitted exactly, so none can be told for an outlier.
        model = LinearModel(design, y, squared_error)
        model.noise = float(y.std()) or 1.0
        return model, loop.run(model, np.ones_like)
    leverage = Leverage.of(design.features, design.is_continuous, rng)
    start, noise = robust_start(design, y, leverage, rng)
    model = LinearModel(design, y, squared_error, start)
    # Where most rows fit exactly, the noise is rounding.
    model.noise = noise = max(
        noise, 1e-10 * float(np.median(np.abs(y[:: 1 + size // 1000]))), 1e-100
    )
    limits = Limits((_SUSPECT * noise) ** 2, (_OUTLYING * noise) ** 2, fading=0.0)

    def weigh(losses: Floats) -> Floats:
        weights = weighting.automatic(losses, limits) * leverage.trusted(losses <= limits.suspect)
        # As for least absolute deviations, and less for far rows, so that no row's pull is large.
        trace = noise / np.sqrt(noise**2 + losses) / (1 + leverage.distance)
        return weights + _TRACE * (weights.max() or 1.0) * trace

    return model, loop.run(model, weigh)
