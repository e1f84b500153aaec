"""Linear regression that ignores outliers, in the target and in the features."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.linear_model import SGDRegressor
from sklearn.utils.validation import check_is_fitted, validate_data

from gwsolve.arguments.arrays import Floats, require_choice
from gwsolve.linear.export import as_fitted
from gwsolve.linear.losses import huber_loss, squared_error
from gwsolve.linear.newton import NewtonModel
from gwsolve.robust.common import ATTRIBUTES, PARAMETERS, RobustEstimator
from gwsolve.robust.detection.subsets import RowCopies
from gwsolve.robust.fitting.regression import HUBER_BEND, robust_regression
from gwsolve.robust.options import PENALTY_OPTIONS, linear_design, model_options


class RobustWeightedRegressor(RegressorMixin, RobustEstimator):
    __doc__ = f"""Linear regression that ignores outliers, in the target and in the features.

    It starts from a fit that outliers cannot capture. Where the other rows' noise is Gaussian,
    the result is an MM-estimate. Where it is skewed, tied or long-tailed, rows that continue the
    tail are kept, and the result is Huber's estimate on all but the outliers. The features need
    no scaling, but must be dense and complete.

    Parameters
    ----------
    {PARAMETERS}
    loss : {{"squared_error", "huber"}}
        ``"huber"`` bends at 1.35 standard deviations of the noise, unless ``epsilon`` is given.
    sgd_args : dict, optional
        ``alpha``, ``penalty``, ``l1_ratio``, ``fit_intercept`` and ``epsilon``, as in
        ``SGDRegressor``. Without them there is no penalty. Step-size options give a warning,
        because each step is exact.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The slopes.
    intercept_ : ndarray of shape (1,)
        The intercept.
    {ATTRIBUTES}

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [4], [5], [6]], [1, 3, 5, 7, 9, 11, -500]
    >>> model = RobustWeightedRegressor().fit(X, y)
    >>> model.coef_.round(3), model.inlier_mask_[-2:]
    (array([2.]), array([ True, False]))
    """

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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. A row with a ``sample_weight`` of 2 counts as two such rows."""
        weighting, loop = self._setup()
        require_choice(self.loss, "loss", ("squared_error", "squared_loss", "huber"))
        used = [*PENALTY_OPTIONS, *["epsilon"] * (self.loss == "huber")]
        options = model_options(self.sgd_args, "sgd_args", used, SGDRegressor)
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        copies, rng = RowCopies.of(sample_weight, y.size), np.random.default_rng(weighting.seed)
        # SGD's alpha is for half of the squared error.
        design, is_continuous = linear_design(X[copies.rows], options, rng, strength=2.0)
        y = y[copies.rows].astype(np.float64)
        model = NewtonModel(design, y, squared_error, emphasis=copies.emphasis)
        outcome = robust_regression(model, is_continuous, copies, weighting, loop, rng)
        if self.loss == "huber":
            epsilon = options.get("epsilon") or HUBER_BEND * model.noise
            model = model.under(partial(huber_loss, epsilon))
        if self.loss == "huber" or not weighting.is_automatic:
            outcome = weighting.continued(model, loop, outcome)
        self._record(outcome, copies)
        self.coef_, intercept = design.coefficients(model.parameters)
        self.intercept_ = np.array([intercept])
        unfitted = SGDRegressor(self.loss.replace("_loss", "_error"), **options)
        self.base_estimator_ = as_fitted(unfitted, self.coef_, self.intercept_)
        return self

    def predict(self, X: Any) -> Floats:
        """The fitted value of each row."""
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=np.float64) @ self.coef_ + self.intercept_
