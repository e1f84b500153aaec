"""Neighbours against distances from plain differences, which keep their digits anywhere."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances
from sklearn.neighbors import VALID_METRICS

import gwsolve as gw
from gwsolve.graph.neighbours import search

SCIPY_NAMES = {"l1": "cityblock", "manhattan": "cityblock", "l2": "euclidean"}
SCIPY_NAMES |= {"nan_euclidean": "euclidean", "sokalmichener": "rogerstanimoto"}
BOOLEAN = {"dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"}


def true_distances(points, metric):
    metric = SCIPY_NAMES.get(metric, metric)
    if metric == "haversine":
        return haversine_distances(points)
    if metric in ("cosine", "correlation"):
        rows = points.astype(np.longdouble)
        rows -= rows.mean(axis=1, keepdims=True) * (metric == "correlation")
        rows /= np.sqrt((rows**2).sum(axis=1, keepdims=True))
        return np.array([((rows - row) ** 2).sum(axis=1) for row in rows], dtype=float)
    points = points != 0 if metric in BOOLEAN else points
    return cdist(points, points, metric)


def recall(graph, distances, count=5):
    """The share of each row's nearest distances that its edges match, so that ties are free."""
    distances = distances + np.diag(np.full(len(distances), np.inf))
    linked = np.where(graph.to_scipy().toarray() > 0, distances, np.inf)
    furthest = np.sort(distances, axis=1)[:, count - 1 : count]
    return np.minimum((linked <= furthest * (1 + 1e-6)).sum(axis=1), count).mean() / count


def displaced(shape, columns, size=300):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(size, columns))
    if shape == "offset":
        points[:, :2] += 1.7e9
    elif shape == "dates":
        points[:, 0] = 1.7e12 + 86_400e3 * rng.integers(10, size=size)
    elif shape == "small far cluster":
        points[: size // 50 + 6] += 1e8
    elif shape == "tight cluster at zero":
        points[: size // 3] *= 1e-9
        points[size // 3 :] += 1e9
    return points


SHAPES = ["offset", "dates", "small far cluster", "tight cluster at zero"]


@pytest.mark.parametrize("metric", sorted(set(VALID_METRICS["brute"]) - {"precomputed"}))
@pytest.mark.parametrize("method", ["exact", "approximate"])
def test_every_scikit_learn_metric_gives_its_own_neighbours(metric, method):
    rng = np.random.default_rng(0)
    points = rng.exponential(size=(150, 16)) * (rng.random((150, 16)) < 0.6) * np.arange(1, 17)
    points = rng.uniform(-1.5, 1.5, (150, 2)) if metric == "haversine" else points
    graph = gw.knn_graph(points, 5, metric=metric, weights="gaussian", method=method)
    distances = true_distances(points, metric)
    assert recall(graph, distances) == 1
    edges = graph.to_scipy().tocoo()
    width = np.median(np.sort(distances + np.diag(np.full(150, np.inf)), axis=1)[:, 4])
    expected = np.maximum(np.exp(-((distances[edges.coords] / width) ** 2)), 1e-3)
    assert np.median(np.abs(edges.data - expected)) < (1e-9 if method == "exact" else 1e-5)


@pytest.mark.parametrize(
    "metric", sorted(set(VALID_METRICS["brute"]) - {"precomputed", "haversine"})
)
@pytest.mark.parametrize("method", ["exact", "approximate"])
def test_single_precision_input_gives_the_graph_of_its_values(metric, method):
    rng = np.random.default_rng(0)
    points = (1e30 * rng.exponential(size=(99, 16)) * (rng.random((99, 16)) < 0.6)).astype("f4")
    single, double = (
        gw.knn_graph(values, 5, metric=metric, method=method, weights="gaussian").to_scipy()
        for values in (points, points.astype(np.float64))
    )
    assert abs(single - double).max() < 1e-5


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("columns", [3, 13])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "cosine"])
def test_offsets_and_far_clusters_cost_no_neighbour(shape, columns, container, metric):
    points = displaced(shape, columns)
    graph = gw.knn_graph(container(points), 5, metric=metric, connect=False)
    assert recall(graph, true_distances(points, metric)) == 1


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_standardising_ignores_offsets_and_constant_columns(container):
    points = displaced("offset", 13)
    graph = gw.knn_graph(container(np.c_[points, np.full(300, 0.1)]), 5, metric="seuclidean")
    assert recall(graph, true_distances(points, "seuclidean")) == 1


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("method", ["auto", "approximate"])
def test_single_precision_loses_no_cluster_however_small(monkeypatch, shape, method):
    monkeypatch.setattr(search, "_EXACT_ROWS", 100)
    points = displaced(shape, 14, size=1500)
    graph = gw.knn_graph(points, 5, method=method, connect=False)
    distances = true_distances(points, "euclidean")
    assert recall(graph, distances) >= 0.97
    if shape == "small far cluster":
        assert recall(graph.subgraph(np.arange(36)), distances[:36, :36]) == 1


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_parallel_rows_are_duplicates_and_zero_rows_are_far(container):
    rng = np.random.default_rng(0)
    points = rng.exponential(size=(600, 1)) * rng.normal(size=(2, 14))[np.arange(600) % 2]
    points[:3] = 0
    graph = gw.knn_graph(container(points), 2, metric="cosine", connect=False)
    assert np.diff(graph.to_scipy().indptr)[3:].max() <= 8
    assert graph.subgraph([0, 1, 2]).n_edges == 3


@pytest.mark.parametrize(
    ("points", "metric", "message"),
    [
        (np.eye(3), "euclidian", "metric must be one of"),
        (np.eye(3), "precomputed", "from_distances"),
        (np.eye(3), "haversine", "latitude and longitude"),
        (sparse.eye_array(3), "jaccard", r"toarray\(\)"),
    ],
)
def test_a_metric_that_cannot_serve_is_refused(points, metric, message):
    with pytest.raises(ValueError, match=message):
        gw.knn_graph(points, metric=metric)
