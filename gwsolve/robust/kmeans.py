"""K-means that ignores outliers."""

from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import ClusterMixin, TransformerMixin
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from gwsolve.arguments.arrays import Floats, as_vector, require_count
from gwsolve.robust.common import ATTRIBUTES, PARAMETERS, RobustEstimator
from gwsolve.robust.detection.subsets import RowCopies
from gwsolve.robust.fitting.centres import Centres, typical
from gwsolve.robust.fitting.seeding import first_centres
from gwsolve.robust.fitting.weighting import Weighting
from gwsolve.robust.options import model_options

#: What ``n_init="auto"`` means. The runs are on a sample, so they are cheap.
_STARTS = 10


class RobustWeightedKMeans(ClusterMixin, TransformerMixin, RobustEstimator):
    __doc__ = f"""K-means that ignores outliers.

    It starts from centres that outliers cannot capture, then alternates between weights that are
    small for outliers and Lloyd's weighted step. A far group of rows gets a centre if one can be
    spared without merging distinct clusters. Distances are in the features as given, which must
    be dense and complete.

    Parameters
    ----------
    n_clusters : int
        The number of centres.
    {PARAMETERS}
    kmeans_args : dict, optional
        ``init`` and ``n_init``, as in ``MiniBatchKMeans``. Its other options give a warning,
        because each step uses all of the rows.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest centre. Outliers have one too.
    inertia_ : float
        The sum of all rows' squared distances to their centres, times their sample weights.
    {ATTRIBUTES}
    """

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

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centres. A row with a ``sample_weight`` of 2 counts as two such rows."""
        weighting, loop = self._setup()
        require_count(self.n_clusters, "n_clusters", 1)
        used = ["init", "n_init"]
        options = model_options(self.kmeans_args, "kmeans_args", used, MiniBatchKMeans)
        X = validate_data(self, X, dtype=np.float64, order="C")
        copies = RowCopies.of(sample_weight, len(X))
        points = X[copies.rows]
        if len(points) < self.n_clusters:
            raise ValueError(f"n_samples={len(points)} should be >= n_clusters={self.n_clusters}")
        model = Centres(points, self._start(points, options, weighting), copies.emphasis)
        model.noise = np.sqrt(typical(model.squares))
        if weighting.is_automatic:
            outcome = loop.run(model, lambda losses: weighting.automatic(losses, model.limits()))
        else:
            outcome = loop.run(model, weighting.explicit)
        self._record(outcome, copies)
        self.inertia_ = float(copies.gathered(model.squares).sum() * (copies.total / len(points)))
        labels = model.labels if sample_weight is None else Centres(X, model.centres).labels
        self.cluster_centers_, self.labels_ = model.centres, labels.astype(np.int32)
        self.base_estimator_ = _as_k_means(model.centres)
        return self

    def _start(self, X: Floats, options: dict[str, Any], weighting: Weighting) -> Floats:
        init, starts = options.get("init", "k-means++"), options.get("n_init", "auto")
        starts = _STARTS if starts == "auto" else starts
        if not isinstance(init, str) and not callable(init):
            centres = check_array(init, dtype=np.float64, copy=True)
            if centres.shape != (self.n_clusters, X.shape[1]):
                raise ValueError(
                    f"init must have shape {self.n_clusters, X.shape[1]}, not {centres.shape}"
                )
            return np.asarray(centres)
        if init == "k-means++":
            centres = first_centres(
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
        """Each row's nearest centre."""
        return np.asarray(self.transform(X)).argmin(axis=1).astype(np.int32)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the weighted sum of squared distances to the nearest centres."""
        squares = np.asarray(self.transform(X)).min(axis=1) ** 2
        if sample_weight is not None:
            squares *= as_vector(sample_weight, "sample_weight", squares.size)
        return -float(squares.sum())

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns of `transform`, one a centre."""
        check_is_fitted(self)
        if input_features is not None:
            names = getattr(self, "feature_names_in_", input_features)
            if not np.array_equal(names, input_features):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    f"input_features should have length equal to {self.n_features_in_}"
                )
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{i}" for i in range(len(self.cluster_centers_))], dtype=object)


def _as_k_means(centres: Floats) -> KMeans:
    """``KMeans`` predicts only after a fit of its own, so it gets one on distinct stand-ins."""
    stand_ins = np.arange(centres.size, dtype=np.float64).reshape(centres.shape)
    fitted = KMeans(len(centres), init=stand_ins, n_init=1, max_iter=1).fit(stand_ins)
    fitted.cluster_centers_ = centres
    return fitted.set_params(**KMeans(len(centres)).get_params())
