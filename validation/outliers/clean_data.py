"""What robustness costs on data with no outliers, beside scikit-learn's ordinary estimators."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn import datasets
from sklearn.base import clone, is_clusterer
from sklearn.cluster import KMeans
from sklearn.linear_model import HuberRegressor, LogisticRegression, RANSACRegressor
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gwsolve.robust import RobustWeightedClassifier, RobustWeightedKMeans, RobustWeightedRegressor
from validation import shapes
from validation.datasets import real_sets
from validation.report import Report, run_alone

WEIGHTINGS = ("huber", "mom")
SIZES, TEST_ROWS = (300, 2000), 10_000


class Contest(NamedTuple):
    """``control`` buys its robustness by trimming blindly, and must cost more than ``allowed``."""

    metric: str
    allowed: float
    shapes: dict[str, shapes.Shape]
    ours: Any
    peer: Any
    control: Any


class CentralClassifier(LogisticRegression):
    def fit(self, X, y):
        """On the half of each class that is nearest to the median row."""
        distance = np.abs(X - np.median(X, axis=0)).sum(axis=1)
        kept = distance <= np.median(distance)
        kept[np.unique(y, return_index=True)[1]] = True
        return super().fit(X[kept], y[kept])


class CentralKMeans(KMeans):
    def fit(self, X, y=None):
        """On the nine tenths of the rows that are nearest to the median row."""
        distance = np.linalg.norm(X - np.median(X, axis=0), axis=1)
        return super().fit(X[distance <= np.quantile(distance, 0.9)])


REGRESSION = Contest(
    "R²",
    0.05,
    shapes.REGRESSION,
    RobustWeightedRegressor(),
    make_pipeline(StandardScaler(), HuberRegressor(max_iter=1000)),
    RANSACRegressor(residual_threshold=0.5),
)
CLASSIFICATION = Contest(
    "accuracy",
    0.02,
    shapes.CLASSIFICATION,
    RobustWeightedClassifier(),
    make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    make_pipeline(StandardScaler(), CentralClassifier(max_iter=1000)),
)
CLUSTERING = Contest(
    "adjusted Rand index",
    0.02,
    shapes.CLUSTERS,
    RobustWeightedKMeans(),
    KMeans(n_init=10),
    CentralKMeans(n_init=10),
)


def score(model: Any, seed: int, train: tuple, test: tuple) -> float:
    model = clone(model)
    if "random_state" in model.get_params():
        model.set_params(random_state=seed)
    if is_clusterer(model):
        model.set_params(n_clusters=np.unique(train[1]).size).fit(train[0])
        return adjusted_rand_score(test[1], model.predict(test[0]))
    return model.fit(*train).score(*test)


def generated(shape: shapes.Shape, size: int, seed: int) -> tuple[tuple, tuple]:
    rng = np.random.default_rng(seed)
    return shape(rng, size), shape(rng, TEST_ROWS)


def _halves(X: np.ndarray, y: np.ndarray, seed: int) -> tuple[tuple, tuple]:
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, random_state=seed)
    return (X_train, y_train), (X_test, y_test)


def _cases(report: Report, contest: Contest, seeds: range) -> Iterator[tuple[str, list]]:
    for name, shape in contest.shapes.items():
        for size in SIZES[report.small :]:
            yield f"{name}, n = {size}", [generated(shape, size, seed) for seed in seeds]
    if contest is CLUSTERING:
        for name in ("iris", "wine", "breast_cancer", "digits"):
            table = getattr(datasets, f"load_{name}")(return_X_y=True)
            yield name, [(table, table)] * len(seeds)
        return
    for data in real_sets(report):
        if data.is_classes == (contest is CLASSIFICATION):
            X = data.X
            yield data.name, [_halves(X, data.y, seed) for seed in seeds]


def check(report: Report) -> None:
    seeds = range(2 if report.small else 5)
    for contest in (REGRESSION, CLASSIFICATION, CLUSTERING):
        ours = [clone(contest.ours).set_params(weighting=weighting) for weighting in WEIGHTINGS]
        models, means = [contest.peer, *ours, contest.control], {}
        for name, splits in _cases(report, contest, seeds):
            scores = [[score(m, seed, *splits[seed]) for m in models] for seed in seeds]
            means[name] = np.mean(scores, axis=0)
        header = [contest.metric, "scikit-learn", *WEIGHTINGS, "control"]
        report.table(header, [(name, *row) for name, row in means.items()])
        *costs, control = np.max([row[0] - row[1:] for row in means.values()], axis=0)
        bound = f"costs at most {contest.allowed} of {contest.metric}"
        for weighting, cost in zip(WEIGHTINGS, costs, strict=True):
            report.claim(f"{weighting!r} {bound}: {cost:.3f} at worst", cost <= contest.allowed)
        report.control(f"blind trimming {bound}: {control:.3f}", control <= contest.allowed)


if __name__ == "__main__":
    run_alone(check)
