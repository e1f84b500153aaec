import numpy as np
import pytest

import gwsolve as gw
from gwsolve.graph.averaging import Smoother, neighbour_medians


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
