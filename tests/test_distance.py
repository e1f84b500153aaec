from functools import partial

import numpy as np
import pytest
from scipy.linalg import block_diag

import gwsolve as gw
from tests.problems import EDGE, cloud, l1, weighted_cloud


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.2), (1, 0.3), (0.4, 0), (1, 0), (0.5, 0.5 - 1e-7)])
def test_two_nodes_follow_the_closed_form(a, b):
    distance = gw.geometric_distance([a, 1 - a], [b, 1 - b], 5 * np.array(EDGE))
    assert distance == pytest.approx(2 * (a**0.5 - b**0.5) / 5**0.5, rel=1e-3)


@pytest.mark.parametrize("radius", [1e-3, 0.3, 3])
def test_the_squared_distance_to_a_worst_case_is_its_radius(radius):
    graph, losses, base = weighted_cloud(150)
    rule = gw.GeometricWasserstein(radius=radius)
    worst = gw.reweight(losses, rule, graph=graph, base_weights=base, tol=1e-5).weights
    assert gw.geometric_distance(base, worst, graph) ** 2 == pytest.approx(radius, rel=2e-3)


def test_mass_crosses_empty_nodes():
    # Towards a point, the cost is 2·A, where A grows along the path by A = ½·(A − A_before)².
    cost = 0.0
    for _ in range(7):
        cost += 1 + (1 + 2 * cost) ** 0.5
    distance = gw.geometric_distance(np.eye(8)[0], np.eye(8)[7], np.eye(8, k=1))
    assert distance**2 == pytest.approx(2 * cost, rel=2e-3)


def test_components():
    graph = block_diag(EDGE, EDGE, [[0]])
    assert gw.geometric_distance([1, 1, 1, 1, 0], [2, 1, 1, 0, 0], graph) == np.inf
    assert gw.geometric_distance([1, 1, 1, 1, 0], [1, 1, 1, 1, 0], graph) == 0
    assert gw.geometric_distance([1, 1, 1, 1, 0], [2, 0, 1, 1, 0], graph) == pytest.approx(
        1, rel=1e-3
    )
    with pytest.raises(ValueError, match="component"):
        gw.geodesic([1, 1, 1, 1, 0], [2, 1, 1, 0, 0], graph)


def test_a_geodesic_has_constant_speed():
    graph, losses = cloud(40)
    start, end = np.maximum(-losses, 0), np.maximum(losses, 0)
    path = gw.geodesic(start, end, graph, n_points=5)
    assert l1(path[0], start / start.sum()) + l1(path[-1], end / end.sum()) < 1e-12
    assert path.min() >= 0
    assert path.sum(axis=1) == pytest.approx(1)
    legs = [gw.geometric_distance(path[i], path[i + 1], graph) for i in range(4)]
    assert legs == pytest.approx([gw.geometric_distance(start, end, graph) / 4] * 4, rel=1e-2)


def test_dirichlet_energy_is_its_definition():
    graph, losses, base = weighted_cloud(30)
    weights = np.exp(losses) / np.exp(losses).sum()
    matrix, ratio = graph.to_scipy().toarray(), weights / base
    expected = (matrix * (ratio[:, None] - ratio) ** 2).sum() / matrix.sum()
    assert gw.dirichlet_energy(weights, graph, base) == pytest.approx(expected)
    assert gw.dirichlet_energy([1, 3, 0], np.ones((3, 3)), [1, 1, 0]) == pytest.approx(1)
    with pytest.raises(ValueError, match=r"weights\[2\]"):
        gw.dirichlet_energy([1, 3, 1], np.ones((3, 3)), [1, 1, 0])


def test_gradients_on_two_nodes_follow_the_closed_form():
    # GW² = 4·(√a − √b)²/w in the first node's masses.
    a, b = np.array([0.6, 0.4]), np.array([0.1, 0.9])
    distance, d_a, d_b = gw.geometric_distance(a, b, 5 * np.array(EDGE), return_gradients=True)
    drop = a[0] ** 0.5 - b[0] ** 0.5
    assert distance == pytest.approx(2 * drop / 5**0.5, rel=1e-3)
    assert d_a[0] - d_a[1] == pytest.approx(4 * drop / a[0] ** 0.5 / 5, rel=2e-3)
    assert d_b[0] - d_b[1] == pytest.approx(-4 * drop / b[0] ** 0.5 / 5, rel=2e-3)


@pytest.mark.parametrize("has_zeros", [False, True])
def test_gradients_match_finite_differences(has_zeros):
    graph, losses, a = weighted_cloud(30)
    a, b = 7 * a, np.exp(losses)
    if has_zeros:
        a[::5] = b[1::5] = b[0] = 0
    _, d_a, d_b = gw.geometric_distance(a, b, graph, return_gradients=True)

    def square(a, b):
        return gw.geometric_distance(a, b, graph, tol=1e-5) ** 2

    u, v = 0.03 * np.random.default_rng(0).normal(size=(2, 30)) * (a, b)
    for gradient, move, change in [
        (d_a, u, square(a + u, b) - square(a - u, b)),
        (d_b, v, square(a, b + v) - square(a, b - v)),
    ]:
        assert gradient @ move == pytest.approx(
            change / 2, abs=3e-3 * np.abs(gradient * move).sum()
        )


def test_gradients_where_the_distance_is_zero_or_infinite():
    distance, *gradients = gw.geometric_distance([1, 2], [1, 2], EDGE, return_gradients=True)
    assert distance == 0
    assert np.abs(gradients).max() <= 1e-12
    with pytest.raises(ValueError, match="component"):
        gw.geometric_distance([1, 2], [2, 1], np.zeros((2, 2)), return_gradients=True)


def test_the_distance_between_two_boxes_is_that_of_a_tight_solve():
    side = np.eye(16, k=1)
    grid, boxes = np.kron(side, np.eye(16)) + np.kron(np.eye(16), side), np.zeros((2, 16, 16))
    boxes[0, 2:6, 2:6] = boxes[1, 9:15, 10:14] = 1
    distance = partial(gw.geometric_distance, *boxes.reshape(2, -1), grid)
    assert distance() == pytest.approx(distance(tol=2e-5), rel=5e-4)


@pytest.mark.parametrize(("seed", "tight"), [(13, 33.2787), (20, 34.3376)])
def test_a_slowly_converging_distance_ends_within_about_tol(seed, tight):
    """An uneven path, where half of the target is all but empty. ``tight`` is from tol=5e-5."""
    rng = np.random.default_rng(seed)
    path = np.diag(np.exp(rng.normal(size=119)), 1)
    a, b = rng.dirichlet(np.ones(120)), rng.dirichlet(np.full(120, 0.05))
    assert gw.geometric_distance(a, b, path) == pytest.approx(tight, rel=1.25e-3)
