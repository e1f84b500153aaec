"""Neighbour graphs of Gaussian points, against scikit-learn's on all cores."""

from collections.abc import Iterator

import numpy as np
from sklearn.neighbors import kneighbors_graph

import gwsolve as gw
from benchmarks.harness import Row, best, faster


def rows(large: int) -> Iterator[Row]:
    rng = np.random.default_rng(5)
    shapes = [
        (100, 3),
        (10_000, 50),
        (10_000, 784),
        (large, 3),
        (large // 10, 10),
        (large // 10, 100),
    ]
    for shape in shapes:
        yield _contest(rng.normal(size=shape))


def _contest(points: np.ndarray) -> Row:
    graphs = {}
    ours = best(lambda: graphs.update(ours=gw.knn_graph(points)))
    theirs = best(lambda: graphs.update(exact=kneighbors_graph(points, 10, n_jobs=-1)))
    recall = graphs["ours"].to_scipy().multiply(graphs["exact"]).sum() / graphs["exact"].nnz
    case = f"{points.shape[1]} columns, recall {recall:.3f}"
    return faster(case, len(points), ours, theirs, "scikit-learn")
