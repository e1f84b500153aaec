import signal
import time

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

import gwsolve as gw


def degrees(graph):
    return np.diff(graph.to_scipy().indptr)


def recall(graph, points, count):
    exact = kneighbors_graph(points, count)
    return graph.to_scipy().multiply(exact).sum() / exact.nnz


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "chebyshev"])
@pytest.mark.parametrize("dimensions", [3, 20])
def test_exact_search_is_scikit_learns(metric, dimensions):
    points = np.random.default_rng(0).normal(size=(300, dimensions))
    expected = gw.Graph(kneighbors_graph(points, 6, metric=metric)).to_scipy()
    assert (gw.knn_graph(points, 6, metric=metric, connect=False).to_scipy() != expected).nnz == 0


@pytest.mark.parametrize(
    "change", [sparse.csr_array, lambda x: x * 1e200, lambda x: x * 1e-200, lambda x: x + 1e8]
)
def test_format_scale_and_offset_change_nothing(change):
    points = np.random.default_rng(1).normal(size=(100, 30))
    assert (gw.knn_graph(change(points)).to_scipy() != gw.knn_graph(points).to_scipy()).nnz == 0


@pytest.mark.parametrize(("dimensions", "offset"), [(3, 0), (8, 0), (20, 0), (20, 1e5)])
def test_the_quick_searches_reach_the_recall(dimensions, offset):
    # Two far clusters leave single precision too few digits, so that search must be passed over.
    points = np.random.default_rng(0).normal(size=(10_500, dimensions))
    points[::2] += offset
    assert recall(gw.knn_graph(points), points, 10) >= 0.96


def test_a_duplicate_is_a_neighbour_and_not_a_loop():
    matrix = gw.knn_graph([[0, 0], [0, 0], [5, 5], [9, 1]], 1, connect=False).to_scipy()
    assert not matrix.diagonal().any()
    assert matrix[0, 1] == matrix[2, 3] == 1
    assert set(matrix.data) == {1}


def test_rows_with_duplicates_keep_their_nearest_neighbours():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(120, 3))[rng.integers(120, size=400)]
    linked = gw.knn_graph(points, 6, connect=False).to_scipy().toarray() > 0
    distances = cdist(points, points) + np.diag(np.full(400, np.inf))
    found = np.sort(np.where(linked, distances, np.inf), axis=1)[:, :6]
    assert np.array_equal(found, np.sort(distances, axis=1)[:, :6])


def test_many_duplicates_make_no_island_and_no_hub():
    points = np.vstack([np.zeros((5000, 2)), np.random.default_rng(0).normal(size=(500, 2))])
    graph = gw.knn_graph(points, 10, connect=False)
    assert graph.n_components == 1
    assert 10 <= degrees(graph).min() <= degrees(graph).max() <= 40


@pytest.mark.parametrize("points", [np.zeros((6, 2)), np.arange(6)[:, None], [[1.0]]])
def test_few_rows_give_the_complete_graph(points):
    assert gw.knn_graph(points).n_edges == len(points) * (len(points) - 1) // 2


def test_clusters_are_joined_by_their_shortest_link():
    points = [[0], [1], [2], [100], [101], [102]]
    added = gw.knn_graph(points, 2).to_scipy() - gw.knn_graph(points, 2, connect=False).to_scipy()
    assert np.argwhere(added.toarray()).tolist() == [[2, 3], [3, 2]]


def test_many_clusters_are_joined_by_few_links():
    points = np.random.default_rng(0).normal(size=(6000, 2))
    apart, joined = gw.knn_graph(points, 1, connect=False), gw.knn_graph(points, 1)
    assert apart.n_components > 1000
    assert (joined.n_components, joined.n_edges) == (1, apart.n_edges + apart.n_components - 1)


@pytest.mark.parametrize("clusters", [3, 400])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_clusters_of_many_wide_rows_are_joined_by_short_links(clusters, container):
    rng = np.random.default_rng(0)
    label = np.arange(8000) % clusters
    points = np.c_[rng.random((label.size, 2)), np.zeros((label.size, 12))]
    points[:, 0] += 3 * label
    apart = gw.knn_graph(container(points), connect=False)
    joined = gw.knn_graph(container(points))
    source, target = sparse.triu(joined.to_scipy() - apart.to_scipy()).nonzero()
    assert (apart.n_components, joined.n_components, source.size) == (clusters, 1, clusters - 1)
    lengths = np.linalg.norm(points[source] - points[target], axis=1)
    pairs = zip(label[source], label[target], strict=True)
    shortest = [cdist(points[label == a], points[label == b]).min() for a, b in pairs]
    assert (abs(label[source] - label[target]) == 1).all()
    assert lengths.mean() < 1.03 * np.mean(shortest)


def test_gaussian_weights_fall_with_distance_but_never_vanish():
    matrix = gw.knn_graph([[0], [1], [3], [1e6]], 1, weights="gaussian").to_scipy()
    assert matrix.diagonal(1) == pytest.approx([np.exp(-1 / 1.5**2), np.exp(-4 / 1.5**2), 1e-3])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": [[0, 1], [np.nan, 2]]}, r"X\[1, 0\] \(row 1\)"),
        ({"X": sparse.csr_array([[0, 1], [np.inf, 2]])}, "row 1"),
        ({"X": [1, 2, 3]}, "2-D"),
        ({"X": [["a"], ["b"]]}, "real numbers"),
        ({"X": [[0], [1]], "n_neighbors": 0}, "n_neighbors"),
        ({"X": [[0], [1]], "weights": "distance"}, "'uniform', 'gaussian'"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gw.knn_graph(**arguments)


@pytest.mark.parametrize(
    ("method", "metric", "columns", "container"),
    [
        ("exact", "euclidean", 50, np.asarray),
        ("exact", "euclidean", 12, np.asarray),
        ("exact", "euclidean", 50, sparse.csr_array),
        ("exact", "manhattan", 50, np.asarray),
        ("exact", "canberra", 50, np.asarray),
        ("auto", "euclidean", 100, np.asarray),
        ("approximate", "euclidean", 50, np.asarray),
        ("approximate", "euclidean", 50, sparse.csr_array),
        ("approximate", "manhattan", 50, np.asarray),
    ],
)
def test_ctrl_c_stops_every_search(method, metric, columns, container):
    points = np.random.default_rng(0).normal(size=(60_000, columns))
    # This compiles the kernels, which "auto" would not reach with so few rows.
    gw.knn_graph(
        container(points[:200]), method=method.replace("auto", "approximate"), metric=metric
    )
    points = container(points)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    # Processor time, because the machine may be busy.
    began = time.thread_time()
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.7)
        with pytest.raises(KeyboardInterrupt):
            gw.knn_graph(points, method=method, metric=metric, n_jobs=2)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert time.thread_time() - began < 2
