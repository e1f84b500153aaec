"""K-means that ignores outliers."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import chdtri
from sklearn.base import (
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
    _fit_context,
)
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from gwsolve.arguments.arrays import Floats
from gwsolve.robust.alternation import RobustEstimator, model_options
from gwsolve.robust.centres import Centres, capped_start, typical
from gwsolve.robust.weighting import Limits, Weighting


class RobustWeightedKMeans(
    ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, RobustEstimator
):
    """Alternates between weights that are small for outliers and Lloyd's weighted step.

    The parameters and attributes are described in docs/robust.md.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = (
        RobustEstimator._parameter_constraints
        | {
            "n_clusters": [Interval(Integral, 1, None, closed="left")],
            "kmeans_args": [dict, None],
        }
    )

    def __init__(
        self,
        n_clusters: int = 8,
        weighting: str = "huber",
        max_iter: int = 100,
        c: float | None = None,
        k: int | None = None,
        kmeans_args: dict[str, Any] | None = None,
        tol: float | None = 1e-3,
        n_iter_no_change: int = 10,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.weighting = weighting
        self.max_iter = max_iter
        self.c = c
        self.k = k
        self.kmeans_args = kmeans_args
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.verbose = verbose
        self.random_state = random_state

    @_fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=np.float64, order="C")
        if len(X) < self.n_clusters:
            raise ValueError(f"n_samples={len(X)} should be >= n_clusters={self.n_clusters}")
        options = model_options(
            self.kmeans_args, "kmeans_args", ["init", "n_init"], MiniBatchKMeans
        )
        weighting, loop = self._setup()
        model = Centres(X, self._start(X, options, weighting))
        model.noise = np.sqrt(typical(model.squares))
        if weighting.is_automatic:
            outcome = loop.run(model, lambda losses: weighting.automatic(losses, _limits(model)))
        else:
            outcome = loop.run(model, weighting.explicit)
        self._record(outcome)
        self.cluster_centers_, self.labels_ = model.centres, model.labels.astype(np.int32)
        self.inertia_, self._n_features_out = float(model.squares.sum()), self.n_clusters
        self.base_estimator_ = fitted = KMeans(self.n_clusters)
        fitted.cluster_centers_, fitted.n_features_in_, fitted._n_threads = (
            model.centres,
            X.shape[1],
            1,
        )
        return self

    def _start(self, X: Floats, options: dict[str, Any], weighting: Weighting) -> Floats:
        init, starts = options.get("init", "k-means++"), options.get("n_init", "auto")
        starts = 10 if starts == "auto" else starts
        if not isinstance(init, str) and not callable(init):
            centres = check_array(init, dtype=np.float64, copy=True)
            if centres.shape != (self.n_clusters, X.shape[1]):
                raise ValueError(
                    f"init must have shape {self.n_clusters, X.shape[1]}, not {centres.shape}"
                )
            return np.asarray(centres)
        if init == "k-means++":
            centres = capped_start(
                X, self.n_clusters, starts, np.random.default_rng(weighting.seed)
            )
            if (
                weighting.is_automatic
                or np.ptp(weighting.explicit(Centres(X, centres).squares)) > 0
            ):
                return centres
        # Weights that ignore nothing ask for the ordinary fit, as does an ordinary way to start.
        ordinary = KMeans(self.n_clusters, init=init, n_init=starts, random_state=weighting.seed)
        return np.asarray(ordinary.fit(X).cluster_centers_)

    def transform(self, X: Any) -> Floats:
        """Each row's distance to each centre."""
        check_is_fitted(self)
        return np.asarray(
            cdist(validate_data(self, X, reset=False, dtype=np.float64), self.cluster_centers_)
        )

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self.transform(X).argmin(axis=1), np.int32)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the sum of squared distances to the nearest centres."""
        return -float((np.asarray(self.transform(X)).min(axis=1) ** 2).sum())


def _limits(model: Centres) -> Limits:
    """Each cluster is judged by its own spread, which far rows do not count towards."""
    overall = model.noise**2
    stride = 1 + len(model.X) // 20_000
    squares, labels = model.squares[::stride], model.labels[::stride]
    near = squares <= 50 * overall
    groups = (squares[near & (labels == label)] for label in range(len(model.centres)))
    spreads = np.array([np.median(group) if group.size > 4 else overall for group in groups])
    # Real clusters are seldom round, so allow the tail of a Gaussian in three dimensions at most.
    freedom = min(model.X.shape[1], 3)
    suspect = np.maximum(spreads, overall / 4) * chdtri(freedom, 0.005) / chdtri(freedom, 0.5)
    return Limits(suspect[model.labels], 2.5 * suspect[model.labels])
