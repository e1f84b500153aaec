"""Neighbour graphs of Gaussian points, against scikit-learn's on all cores."""

import time
from collections.abc import Iterator
from functools import partial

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
    for size, columns in shapes:
        points = rng.normal(size=(size, columns))
        ours, start = best(partial(gw.knn_graph, points), 0.7), time.perf_counter()
        exact = kneighbors_graph(points, 10, n_jobs=-1)
        theirs = time.perf_counter() - start
        recall = gw.knn_graph(points).to_scipy().multiply(exact).sum() / exact.nnz
        case, goal = f"{columns} columns, recall {recall:.3f}", "≥ 2" * (size > 10_000)
        yield faster(case, size, ours, theirs, "scikit-learn", goal)
