import numpy as np
import pytest
from scipy.special import softmax
from sklearn.neighbors import kneighbors_graph

import gwsolve as gw
from gwsolve import GeometricWasserstein as Geometric
from gwsolve.solvers.geometric.dual import Dual
from tests.problems import cloud, l1, sweep_reference, weighted_cloud


@pytest.mark.parametrize("tol", [1e-3, 1e-5])
@pytest.mark.parametrize(("penalty", "entropy"), [(1.25, 0.2), (0.1, 1.0), (0.3, 0.01)])
def test_tol_holds_on_a_planted_optimum(penalty, entropy, tol):
    # If p is the plain worst case for g, it is the optimum for ℓ = g + β·log(p/q).
    graph, plain, base = weighted_cloud(25)
    expected = sweep_reference(graph, plain, base, penalty)
    losses = plain + entropy * np.log(expected / base)
    options = {"graph": graph, "base_weights": base, "tol": tol}
    result = gw.reweight(losses, Geometric(penalty=penalty, entropy=entropy), **options)
    ball = gw.reweight(losses, Geometric(radius=result.divergence, entropy=entropy), **options)
    assert l1(result.weights, expected) <= tol
    assert l1(ball.weights, expected) <= 2 * tol


@pytest.mark.parametrize("entropy", [1e-7, 1e-14, 1e-300])
@pytest.mark.parametrize(
    "strength", [{"radius": 0.3}, {"penalty": 1}, {"radius": 1e9}, {}], ids=str
)
def test_a_tiny_entropy_changes_nothing(strength, entropy):
    graph, losses = cloud(200)
    plain = gw.reweight(losses, Geometric(**strength), graph=graph, tol=1e-5)
    result = gw.reweight(losses, Geometric(**strength, entropy=entropy), graph=graph)
    assert l1(result.weights, plain.weights) <= 1e-3


@pytest.mark.parametrize("strength", [{"radius": 1e6}, {"penalty": 0}, {"ess": 1e-3}], ids=str)
def test_an_unbounded_ball_gives_the_gibbs_weights(strength):
    graph, losses = cloud(60)
    result = gw.reweight(losses, Geometric(**strength, entropy=0.5), graph=graph)
    assert result.weights == pytest.approx(softmax(losses / 0.5))
    assert result.penalty == 0
    distance = gw.geometric_distance(np.ones(60), result.weights, graph)
    assert result.divergence == pytest.approx(distance**2, rel=5e-3)


def test_one_huge_loss():
    graph, losses = cloud(200)
    losses[3] = 1e9
    plain = gw.reweight(losses, Geometric(radius=0.5), graph=graph, tol=1e-5)
    result = gw.reweight(losses, Geometric(radius=0.5, entropy=0.1), graph=graph)
    assert l1(result.weights, plain.weights) <= 1e-3


# fmt: off
ROUGH_DECADES = [
    -3.0, -0.7, 5.3, 0.4, -3.6, 1.0, 4.2, -4.2, 1.1, 3.0, -1.6, 3.5, -2.5, 3.4, -1.1, -5.5, 4.4,
    3.7, 0.1, 2.6, 3.6, -1.0, -0.0, 0.5, 5.0, 3.3, -4.9, -5.0, -2.8,
]
ROUGH_LOSSES = [
    0.77, 0.18, 0.7, 0.39, 0.56, 0.94, 0.58, 0.09, 0.27, 0.77, 0.03, 0.34, 0.72, 0.32, 0.88,
    10000.47, 0.88, 0.75, 0.1, 0.95, 0.08, 0.16, 0.71, 0.75, 0.36, 0.05, 0.64, 0.36, 0.1, 0.14,
]
# fmt: on


def test_a_jump_between_step_plans_does_not_stall_the_dual_problem():
    graph, entropy = np.diag(10 ** np.array(ROUGH_DECADES), 1), 17.95
    result = gw.reweight(ROUGH_LOSSES, Geometric(ess=0.9, entropy=entropy), graph=graph)
    assert result.ess == pytest.approx(0.9, abs=1e-3)
    # The plain worst case of ℓ − β·log(p/q) bounds the objective, and meets it at the optimum.
    tilted = ROUGH_LOSSES - entropy * np.log(result.sample_weight)
    bound = gw.reweight(tilted, Geometric(radius=result.divergence), graph=graph).risk
    assert result.objective == pytest.approx(bound, rel=2e-3)


def test_near_duplicates_take_few_sweeps(monkeypatch):
    rng = np.random.default_rng(0)
    points, losses = rng.normal(size=(200, 2)), rng.exponential(size=200)
    points[100:] = points[:100] + 1e-6 * rng.normal(size=(100, 2))
    graph = gw.Graph.from_distances(kneighbors_graph(points, 10, mode="distance"))
    calls, sweep = [], Dual.sweep
    monkeypatch.setattr(Dual, "sweep", lambda *arguments: calls.append(0) or sweep(*arguments))
    result = gw.reweight(losses, Geometric(entropy=0.1), graph=graph, certify=True)
    assert len(calls) <= 900
    assert result.ess == pytest.approx(0.5, rel=1e-3)
    assert result.bounds == pytest.approx([result.objective] * 2, rel=1e-3)


def test_conductances_over_twelve_decades_settle():
    rng = np.random.default_rng(5)
    graph, losses = np.diag(10 ** (12 * (rng.random(29) - 0.5)), 1), rng.exponential(size=30)
    result = gw.reweight(losses, Geometric(ess=0.3, entropy=0.2), graph=graph, certify=True)
    assert result.ess == pytest.approx(0.3, rel=1e-3)
    assert result.bounds == pytest.approx([result.objective] * 2, rel=2e-3)


@pytest.mark.parametrize("strength", [{"radius": np.inf}, {"radius": 1e6}, {"penalty": 0}])
def test_an_ample_ball_on_an_uneven_path_gives_the_gibbs_weights(strength):
    rng = np.random.default_rng(1)
    path, losses = np.diag(np.exp(rng.normal(size=99)), 1), rng.normal(size=100)
    result = gw.reweight(losses, gw.GeometricWasserstein(entropy=0.2, **strength), graph=path)
    gibbs = np.exp(losses / 0.2)
    assert result.weights == pytest.approx(gibbs / gibbs.sum())
    distance = gw.geometric_distance(np.ones(100), gibbs, path, tol=3e-4)
    assert (result.divergence, result.penalty) == (pytest.approx(distance**2, rel=3e-3), 0)


@pytest.mark.parametrize("strength", [{"radius": np.inf}, {"ess": 1e-3}])
@pytest.mark.parametrize("entropy", [0.02, 0.3, 3])
def test_the_cost_of_the_gibbs_weights_on_one_edge_is_its_closed_form(strength, entropy):
    rule = gw.GeometricWasserstein(entropy=entropy, **strength)
    result = gw.reweight([0, 1], rule, graph=[[0, 1], [1, 0]], base_weights=[9, 1])
    left = 9 / (9 + np.exp(1 / entropy))
    assert result.divergence == pytest.approx(4 * (0.9**0.5 - left**0.5) ** 2, rel=1e-3)
