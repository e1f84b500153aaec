"""`Wasserstein` with a cost, against its linear program and its dual written out."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import gwsolve as gw
from gwsolve import PointCloud, Wasserstein
from tests.solvers.transport.models import KINDS, Instance, instance, linear_program


def assert_plan_is_feasible(case, result):
    plan = result.plan.toarray()
    assert plan.min() >= 0
    assert result.plan.nnz <= 2 * len(plan)
    np.testing.assert_allclose(plan.sum(axis=1), case.base, atol=1e-15)
    np.testing.assert_allclose(plan.sum(axis=0), result.weights, atol=1e-14)
    assert plan[plan > 0] @ case.matrix[plan > 0] == pytest.approx(result.divergence, rel=1e-11)


def assert_is_optimal(case, result, radius):
    """A feasible plan that attains the dual is optimal."""
    assert_plan_is_feasible(case, result)
    assert result.divergence <= radius * (1 + 1e-12)
    price = min(result.penalty, 1e200)
    with np.errstate(invalid="ignore"):
        values = np.nanmax(case.losses - price * case.matrix, axis=1)
    assert result.risk == pytest.approx(price * radius + case.base @ values, abs=1e-11)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(12))
def test_the_objective_is_the_linear_programs(kind, seed):
    case = instance(kind, seed, 60)
    top = case.solve(Wasserstein(radius=np.inf))
    for radius in (0.0, 0.1 * top.divergence, 2 * top.divergence):
        result, truth = (
            case.solve(Wasserstein(radius=radius), certify=True),
            linear_program(case, radius),
        )
        assert result.objective == pytest.approx(truth, abs=1e-8)
        assert result.bounds == pytest.approx((truth, truth), abs=1e-8)
        assert result.bounds[0] <= result.objective <= result.bounds[1]
        assert_plan_is_feasible(case, result)
    result = case.solve(Wasserstein(penalty=0.37), certify=True)
    truth = linear_program(case, penalty=0.37)
    assert (result.objective, *result.bounds) == pytest.approx((truth,) * 3, abs=1e-8)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(12))
def test_a_price_guessed_from_a_sample_ends_at_the_optimum(kind, seed):
    case = instance(kind, seed, 750)
    top = case.solve(Wasserstein(penalty=0))
    for share in (1e-9, 0.02, 0.999):
        radius = share * top.divergence
        assert_is_optimal(case, case.solve(Wasserstein(radius=radius)), radius)
    least, most = top.ess, case.solve(Wasserstein(radius=0)).ess
    result = case.solve(Wasserstein(ess=(least + most) / 2))
    assert result.ess == pytest.approx((least + most) / 2, rel=1e-9)
    assert_is_optimal(case, result, result.rule.radius)
    assert np.abs(case.solve(result.rule).weights - result.weights).sum() < 1e-9


@pytest.mark.parametrize("columns", [1, 2, 3, 40])
@pytest.mark.parametrize("power", [1, 2])
def test_a_cloud_breaks_ties_as_its_matrix_does(columns, power):
    rng = np.random.default_rng(columns)
    points, losses = rng.integers(6, size=(600, columns)), rng.integers(4, size=600)
    matrix = cdist(points, points, "sqeuclidean") ** (power / 2)
    for rule in (Wasserstein(penalty=0), Wasserstein(penalty=1), Wasserstein(radius=0.1)):
        ours, dense = (
            gw.reweight(losses, rule, cost=c) for c in (PointCloud(points, power), matrix)
        )
        assert abs(ours.plan - dense.plan).max() < 1e-14


def test_the_cheapest_maximiser_is_returned_past_saturation():
    result = gw.reweight([1, 0, 0, 1], Wasserstein(radius=9), cost=PointCloud([0, 1, 3, 5], 1))
    assert (result.divergence, result.penalty) == (0.75, 0)
    assert result.weights.tolist() == [0.5, 0, 0, 0.5]


def test_each_direction_has_its_own_cost():
    cost, rule = np.array([[0, 1], [4, 0]]), Wasserstein(radius=0.2)
    assert gw.reweight([0, 1], rule, cost=cost).risk == pytest.approx(0.7)
    assert gw.reweight([1, 0], rule, cost=cost).risk == pytest.approx(0.55)


def test_an_empty_row_receives_mass_by_a_cost_but_not_on_a_graph():
    ones, rule = 1 - np.eye(3), Wasserstein(radius=0.25)
    result = gw.reweight([0, 1, 5], rule, cost=ones, base_weights=[1, 1, 0])
    assert result.weights.tolist() == [0.25, 0.5, 0.25]
    assert result.ess == pytest.approx(1 / (1 + 0.25**2 / 0.5 + 2 * 0.25**2))
    assert gw.reweight([0, 1, 5], rule, graph=ones, base_weights=[1, 1, 0]).weights[2] == 0
    held = gw.reweight([0, 1, 5], rule, cost=ones, base_weights=[1, 1, 0], hold=[0, 0, 1])
    assert held.weights.tolist() == [0.25, 0.75, 0]


@pytest.mark.parametrize("columns", [2, 30])
@pytest.mark.parametrize(("loss", "length"), [(1e-200, 1e90), (1e300, 1e-90), (1e-9, 1e-9)])
def test_scale_changes_no_weight(columns, loss, length):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(700, columns))
    losses = points[:, 0] + 0.1 * rng.normal(size=700)
    plain = gw.reweight(losses, Wasserstein(radius=0.3), cost=PointCloud(points))
    rule = Wasserstein(radius=0.3 * length**2)
    scaled = gw.reweight(loss * losses, rule, cost=PointCloud(length * points))
    assert np.abs(scaled.weights - plain.weights).sum() < 1e-9


def test_products_resolve_tight_clusters_that_are_far_apart():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(2600, 24)) + 1e7 * rng.integers(2, size=(2600, 1))
    matrix, base = cdist(points, points, "sqeuclidean"), np.full(2600, 1 / 2600)
    case = Instance(rng.normal(size=2600), base, PointCloud(points), None, matrix)
    assert_is_optimal(case, case.solve(Wasserstein(radius=5)), 5)


def test_a_huge_loss_out_of_reach_hides_no_other():
    cost = np.array([[0, 1, np.inf], [1, 0, np.inf], [1, 1, 0]])
    result = gw.reweight([0, 1e-3, 1e30], Wasserstein(radius=0.1), cost=cost)
    assert result.weights == pytest.approx(1 / 3 + np.array([-0.1, 0.1, 0]))


@pytest.mark.parametrize(("power", "gain"), [(1, 0.01), (2, 0.1)])
def test_memory_is_linear_where_every_point_is_some_prices_best(power, gain):
    line = np.linspace(0, 1, 50_000)
    rule, cloud = Wasserstein(radius=0.01), PointCloud(line, power)
    gw.reweight(line[:100], rule, cost=PointCloud(line[:100]))
    tracemalloc.start()
    result = gw.reweight(line, rule, cost=cloud)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # At power 2 the points near the end cannot move the whole way.
    assert result.risk - 0.5 == pytest.approx(gain, rel=0.02 if power == 2 else 1e-9)
    assert peak < 60 * line.nbytes


def test_the_result_pickles_with_its_plan():
    result = instance("tree", 0, 60).solve(Wasserstein(radius=0.1))
    assert (pickle.loads(pickle.dumps(result)).plan != result.plan).nnz == 0


@pytest.mark.parametrize("power", [2, 1, 1.5, 0.5, 1.3, 5.5])
@pytest.mark.parametrize("shape", ["plane", "crease", "bowl", "waves"])
def test_planes_prune_no_best_move_on_smooth_losses(power, shape):
    points = np.random.default_rng(0).normal(size=(1500, 3))
    across = points @ [1, -0.5, 0.3]
    losses = {
        "plane": across,
        "crease": np.abs(across),
        "bowl": (points**2).sum(axis=1),
        "waves": np.sin(2 * across),
    }[shape]
    matrix, base = cdist(points, points) ** power, np.full(1500, 1 / 1500)
    case = Instance(losses, base, PointCloud(points, power), None, matrix)
    assert_is_optimal(case, case.solve(Wasserstein(radius=0.4)), 0.4)


def test_embeddings_are_solved_exactly():
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(700, 8)) @ rng.normal(size=(8, 384))).astype(np.float32)
    matrix, base = cdist(points, points), np.full(700, 1 / 700)
    case = Instance(rng.normal(size=700), base, PointCloud(points, 1), None, matrix)
    assert_is_optimal(case, case.solve(Wasserstein(radius=10)), 10)
