"""Which search serves which data, and that a poor one is never returned."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import gwsolve as gw
from gwsolve.graph.neighbours import search
from gwsolve.graph.neighbours.probing import Cells
from gwsolve.graph.neighbours.search import Search
from gwsolve.graph.neighbours.tiles import Products
from gwsolve.graph.neighbours.visits import Visits

SIZE = 8000


@pytest.fixture
def ran(monkeypatch):
    """The searches of all rows: the number of probes in cells, "all pairs" or "exact"."""
    log = []

    def record(owner, name, label):
        original = getattr(owner, name)

        def recorded(*arguments):
            log.extend(filter(None, [label(*arguments)]))
            return original(*arguments)

        monkeypatch.setattr(owner, name, recorded)

    record(Cells, "search", lambda cells, tiles, truth, probes: probes)
    record(search, "all_pairs", lambda *_: "all pairs")
    record(Search, "nearest", lambda _, points, queries, count: queries is points and "exact")
    return log


def curved(dimensions, columns=30, size=SIZE):
    rng = np.random.default_rng(0)
    return np.sin(rng.normal(size=(size, dimensions)) @ rng.normal(size=(dimensions, columns)) / 3)


def one_hot(levels):
    rng = np.random.default_rng(0)
    codes = [np.minimum(rng.zipf(1.5, SIZE), count) - 1 for count in levels]
    table = np.hstack(
        [code[:, None] == np.arange(n) for code, n in zip(codes, levels, strict=True)]
    )
    return np.unique(table, axis=0).astype(float)


def recall(points, metric="euclidean", count=10, container=np.asarray):
    """Of each row's own list, which a graph would hide among the links of others. Ties are free."""
    distances, indices = Search(metric, None).neighbours(container(points), count, "approximate", 0)
    rows = np.arange(0, len(points), 1 + len(points) // 800)
    assert (np.diff(np.sort(np.c_[indices, np.arange(len(points))], axis=1)) > 0).all()
    assert indices.min() >= 0
    true = cdist(points[rows], points, {"manhattan": "cityblock"}.get(metric, metric))
    true[np.arange(rows.size), rows] = np.inf
    found = np.take_along_axis(true, indices[rows], axis=1)
    assert (abs(distances[rows] ** 2 - found**2) <= 0.05 * found[:, -1:] ** 2).all()
    return (found <= np.partition(true, count - 1, axis=1)[:, [count - 1]] * (1 + 1e-9)).mean()


@pytest.mark.parametrize(
    ("metric", "count"),
    [("euclidean", 1), ("euclidean", 10), ("euclidean", 70), ("manhattan", 10), ("chebyshev", 10)],
)
def test_cells_serve_points_on_a_surface(ran, metric, count):
    assert recall(curved(4), metric, count) >= 0.97
    assert len(ran) == 1
    assert ran[0] < 10


def test_less_structure_gets_more_probes_and_none_gets_all_pairs(ran):
    assert recall(curved(3)) >= 0.97
    assert recall(curved(9)) >= 0.97
    assert recall(np.random.default_rng(0).normal(size=(SIZE, 60))) > 0.999
    assert ran[0] < ran[1]
    assert ran[2:] == ["all pairs"]


def test_probes_that_are_chosen_in_several_goes_are_the_same(monkeypatch):
    whole = gw.knn_graph(curved(9), method="approximate").to_scipy()
    monkeypatch.setattr("gwsolve.graph.neighbours.probing._PROBES_AT_ONCE", 3)
    assert (gw.knn_graph(curved(9), method="approximate").to_scipy() != whole).nnz == 0


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_ties_in_a_one_hot_table_do_not_count_as_misses(ran, container):
    assert recall(one_hot([2, 3, 4, 5, 6, 9, 150]), container=container) >= 0.97
    assert len(ran) == 1
    assert isinstance(ran[0], int)


def test_sparse_text_gets_its_true_neighbours(ran):
    rng = np.random.default_rng(0)
    words = rng.zipf(1.1, (1100, 20)) % 5000
    places = (np.repeat(np.arange(1100), 20), words.ravel())
    counts = sparse.csr_array((rng.random(words.size), places)).toarray()
    assert recall(counts[:, counts.any(axis=0)][:, :900], container=sparse.csr_array) > 0.999
    assert ran == ["all pairs"]


def test_a_column_of_another_scale_keeps_the_cells(ran):
    points = curved(4)
    points[:, 0] = 1e5 * np.random.default_rng(1).integers(5, size=SIZE)
    assert recall(points) >= 0.97
    assert len(ran) == 1
    assert isinstance(ran[0], int)


def test_too_few_probes_are_caught(monkeypatch, ran):
    monkeypatch.setattr(Cells, "probes_needed", lambda *_: 1)
    assert recall(curved(9)) > 0.999
    assert ran == [1, "all pairs"]


def test_the_exact_search_replaces_wrong_neighbours(monkeypatch, ran):
    def wrong(tiles, count, threads):
        return np.ones((300, count)), (np.arange(300)[:, None] + np.arange(1, count + 1)) % 300

    monkeypatch.setattr(search, "all_pairs", wrong)
    assert recall(curved(9, size=300)) == 1
    assert ran == ["exact"]


def test_rows_that_have_met_too_few_are_marked_until_they_visit():
    points = curved(9, size=30)
    visits = Visits(Products.of(points, np.float32, 1), np.array([0, 3, 30]), 5, 1)
    assert np.flatnonzero(visits.found()[1][:, -1] < 0).tolist() == [0, 1, 2]
    # Only the small cell travels, and its hosts learn of it too.
    visits.visit(np.ones(30, dtype=int))
    assert np.array_equal(visits.found()[1], np.argsort(cdist(points, points))[:, 1:6])


@pytest.mark.parametrize("size", [2, 3, 11, 12, 33, 513])
def test_any_number_of_rows_may_be_searched_approximately(size):
    assert recall(curved(9, size=size), count=min(10, size - 1)) == 1


@pytest.mark.parametrize("metric", ["dice", "braycurtis"])
def test_rows_that_a_metric_cannot_measure_are_still_linked(metric):
    points = (np.random.default_rng(0).random((300, 14)) < 0.2).astype(float)
    graph = gw.knn_graph(points, metric=metric, method="approximate")
    assert np.diff(graph.to_scipy().indptr).min() >= 10
