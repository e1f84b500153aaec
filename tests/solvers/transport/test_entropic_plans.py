"""`Sinkhorn`, against its conic program, its closed form and its two limits."""

import pickle

import numpy as np
import pytest
from scipy.special import rel_entr

import gwsolve as gw
from gwsolve import PointCloud, Sinkhorn
from gwsolve.solvers.transport import entropic_plans
from tests.solvers.transport.models import KINDS, entropic_program, instance, tilted_plan


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(5))
def test_the_objective_is_the_conic_programs(kind, seed):
    case, epsilon = instance(kind, seed, 12), 20.0 if kind == "products" else 0.7
    for radius in (0.05, 30):
        result = case.solve(Sinkhorn(radius=radius, epsilon=epsilon), certify=True)
        truth = entropic_program(case, epsilon, radius)
        assert (result.objective, *result.bounds) == pytest.approx((truth,) * 3, abs=1e-5)
        assert result.bounds[0] <= result.objective <= result.bounds[1] + 1e-9


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(6))
def test_the_plan_is_the_reference_tilted_until_the_radius(kind, seed):
    case = instance(kind, seed, 600 if seed == 1 else 70)
    epsilon = np.median(case.matrix[case.matrix < np.inf]) / 5
    reference = tilted_plan(case, epsilon, np.inf)
    assert case.solve(Sinkhorn(radius=0, epsilon=epsilon)).weights == pytest.approx(
        reference.sum(0)
    )
    for rule in (
        Sinkhorn(radius=0.1),
        Sinkhorn(penalty=0.3),
        Sinkhorn(penalty=1e-3),
        Sinkhorn(ess=0.7),
    ):
        result = case.solve(rule.with_params(epsilon=epsilon))
        plan = tilted_plan(case, epsilon, result.penalty)
        np.testing.assert_allclose(result.plan.toarray(), plan, atol=1e-12)
        np.testing.assert_allclose(result.weights, plan.sum(axis=0), atol=1e-12)
        assert result.divergence == pytest.approx(rel_entr(plan, reference).sum(), rel=1e-9)
        assert result.divergence == pytest.approx(result.rule.radius or result.divergence, rel=1e-9)
    assert result.ess == pytest.approx(0.7)


@pytest.mark.parametrize("radius", [1e-18, 1e-3, 2.0, np.inf])
def test_a_large_epsilon_gives_kl(radius):
    case = instance("tree", 4, 50)
    ours, kl = case.solve(Sinkhorn(radius=radius, epsilon=1e300)), case.solve(gw.KL(radius=radius))
    assert np.abs(ours.weights - kl.weights).sum() < 1e-5 * np.abs(kl.weights - case.base).sum()


@pytest.mark.parametrize("epsilon", [1e-4, 1e-6, 1e-9])
def test_a_small_epsilon_gives_wasserstein(epsilon):
    case = instance("tree", 28, 50)
    ours = case.solve(Sinkhorn(radius=0.05 / epsilon, epsilon=epsilon), certify=True)
    exact = case.solve(gw.Wasserstein(radius=0.05))
    assert (ours.risk, *ours.bounds) == pytest.approx((exact.risk,) * 3, abs=100 * epsilon)
    assert ours.divergence * epsilon <= 0.05 * (1 + 1e-6)


def test_rows_that_are_not_kept_give_the_same_answer(monkeypatch):
    case, rule = instance("tree", 1, 600), Sinkhorn(radius=0.2, epsilon=0.1)
    kept = case.solve(rule)
    monkeypatch.setattr(entropic_plans, "_KEPT_ARCS", 0)
    assert np.array_equal(case.solve(rule).weights, kept.weights)


def test_an_empty_row_is_left_out_whatever_its_loss():
    rule = Sinkhorn(radius=0.1)
    more = gw.reweight([0, 1, 1e30], rule, cost=PointCloud([0, 1, 2]), base_weights=[1, 1, 0])
    fewer = gw.reweight([0, 1], rule, cost=PointCloud([0, 1]))
    assert more.weights == pytest.approx([*fewer.weights, 0])


def test_a_plan_that_is_read_late_is_that_of_the_solve():
    case = instance("tree", 4, 50)
    result = case.solve(Sinkhorn(radius=0.1))
    case.losses[:] = 0
    assert pickle.loads(pickle.dumps(result)).plan.sum(axis=0) == pytest.approx(result.weights)


def test_a_plan_is_refused_once_its_matrix_has_changed():
    case = instance("dense", 4, 20)
    result = case.solve(Sinkhorn(radius=0.1))
    case.cost[:] *= 2
    with pytest.raises(ValueError, match="cost was changed"):
        _ = result.plan


def test_too_many_pairs_are_refused_at_once():
    line = np.arange(100_001.0)
    with pytest.raises(ValueError, match="takes at most 10,000,000,000"):
        gw.reweight(line, Sinkhorn(radius=0.1), cost=gw.PointCloud(line))


def test_a_plan_that_is_too_large_is_refused(monkeypatch):
    monkeypatch.setattr(entropic_plans, "_LARGEST_PLAN", 100)
    result = instance("tree", 4, 50).solve(Sinkhorn(radius=0.1))
    with pytest.raises(ValueError, match="more than 100 entries"):
        _ = result.plan
