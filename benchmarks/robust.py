"""The outlier-robust estimators, with ten columns and 20% outliers."""

from collections.abc import Iterator
from functools import partial

from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression, RANSACRegressor

from benchmarks.harness import Row, best, faster
from gwsolve import robust
from validation.contamination import KINDS, classification, clusters, regression


def rows(large: int) -> Iterator[Row]:
    for size in (100, large // 10, large):
        contests = [
            (
                robust.RobustWeightedRegressor(),
                RANSACRegressor(random_state=0),
                regression(1, size, 0.2, KINDS[2]),
            ),
            (
                robust.RobustWeightedClassifier(),
                LogisticRegression(),
                classification(1, size, 0.2, False),
            ),
            (
                robust.RobustWeightedKMeans(4),
                KMeans(4, n_init=10),
                clusters(1, size, 0.2, False, 10),
            ),
        ]
        for ours, peer, data in contests:
            times = (best(partial(model.fit, data.X, data.y), 0.3) for model in (ours, peer))
            yield faster(type(ours).__name__, size, *times, type(peer).__name__)
