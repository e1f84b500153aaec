import numpy as np
import pytest
from scipy import sparse

import gwsolve as gw
from gwsolve.graph.averaging import Smoother, neighbour_medians
from gwsolve.kernels.products import times_columns


def path(*conductances):
    return gw.Graph(np.diag(conductances, 1))


def smoothed(graph, values):
    return Smoother(graph, np.ones(len(values)), rounds=1).smooth(np.array(values, float))


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_neighbours_count_by_their_conductance(unit):
    graph = path(unit, unit / 2, unit)
    assert smoothed(graph, [0, 0, 10, 10]) == pytest.approx([0, 2, 8, 10])


def test_a_negligible_edge_is_no_edge():
    values = np.array([3.0, 5, -100, -90, 1000])
    weak, cut = path(1, 1e-12, 1, 1e-12), path(1, 0, 1, 0)
    assert smoothed(weak, values) == pytest.approx([4, 4, -95, -95, 1000])
    for graph in (weak, cut):
        assert neighbour_medians(graph, values).tolist() == [5, 5, -90, -90, 1000]


def test_pulling_weights_back_keeps_the_risk():
    rng = np.random.default_rng(0)
    base, losses, weights = rng.random((3, 6))
    smoother = Smoother(path(*rng.random(5)), base, rounds=3)
    assert smoother.pull_back(weights) @ losses == pytest.approx(weights @ smoother.smooth(losses))


@pytest.mark.parametrize("width", [1, 5, 8, 10, 17])
def test_a_matrix_times_columns_is_scipys_product(width):
    matrix = sparse.csr_array(np.random.default_rng(0).normal(size=(30, 30)).clip(1) - 1)
    columns, out = np.random.default_rng(1).normal(size=(30, width)), np.empty(30 * width)
    times_columns(0, 30, matrix.indptr, matrix.indices, matrix.data, width, columns.ravel(), out)
    assert out == pytest.approx((matrix @ columns).ravel())


def test_averages_come_back_in_the_order_of_the_samples():
    rng = np.random.default_rng(2)
    graph, (values, base) = gw.knn_graph(rng.normal(size=(5000, 2))), rng.random((2, 5000))
    labels = rng.integers(2, size=5000)
    links = (graph.to_scipy() + sparse.eye_array(5000)).tocoo()
    links.data *= base[links.col] * (labels[links.row] == labels[links.col])
    expected = links @ values / links.sum(axis=1)
    assert Smoother(graph, base, 1, labels).smooth(values) == pytest.approx(expected)
    around = np.append(values[graph.to_scipy()[[7]].indices], values[7])
    assert neighbour_medians(graph, values)[7] == np.sort(around)[around.size // 2]
