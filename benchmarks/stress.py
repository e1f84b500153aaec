"""The stress test, beside the work that it cannot do without."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import cross_val_predict

import gwsolve as gw
from benchmarks.harness import Row, best, number


def rows(large: int) -> Iterator[Row]:
    rng = np.random.default_rng(7)
    for size, width in ((1000, 10), (large // 10, 10), (1000, 2000)):
        X = rng.normal(size=(size, width))
        losses = np.abs(rng.normal(size=size)) * (1 + (X[:, 1] > 1))
        ours = best(partial(gw.stress_test, losses, X))
        boosting = best(partial(cross_val_predict, HistGradientBoostingRegressor(), X, losses))
        figure = f"{number(ours / boosting)}× cross-validated boosting"
        yield Row(f"stress_test, {width:,} columns", size, ours, figure)
    for size in (1000, 10_000):
        topics = rng.integers(100, size=size)
        points = rng.normal(size=(100, 384))[topics] + 2 * rng.normal(size=(size, 384))
        points = points.astype(np.float32)
        losses = 1.0 * (rng.random(size) < np.where(topics < 2, 0.5, 0.1))
        ours = best(partial(gw.stress_test, losses, embeddings=points))
        figure = f"{number(ours / best(partial(gw.knn_graph, points)))}× knn_graph"
        yield Row("stress_test, embeddings of 384 columns", size, ours, figure)
