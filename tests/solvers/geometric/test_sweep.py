import tracemalloc

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import gwsolve as gw
from gwsolve import GeometricWasserstein as Geometric
from gwsolve.solvers.geometric import sweep
from gwsolve.solvers.geometric.sweep import Sweep
from gwsolve.solvers.ode import tape
from tests.problems import EDGE, cloud, l1, sweep_reference, weighted_cloud


@pytest.mark.parametrize("tol", [1e-3, 1e-5])
@pytest.mark.parametrize("penalty", [10, 0.8, 0.05])
@pytest.mark.parametrize("seed", [0, 1])
def test_tol_holds_against_scipy(seed, penalty, tol):
    graph, losses, base = weighted_cloud(30, seed)
    expected = sweep_reference(graph, losses, base, penalty)
    options = {"graph": graph, "base_weights": base, "tol": tol}
    by_penalty = gw.reweight(losses, Geometric(penalty=penalty), **options)
    by_radius = gw.reweight(losses, Geometric(radius=by_penalty.divergence), **options)
    assert l1(by_penalty.weights, expected) <= by_penalty.error <= tol
    assert l1(by_radius.weights, expected) <= tol
    assert by_radius.penalty == pytest.approx(penalty, rel=20 * tol)


def test_two_nodes_follow_the_closed_form():
    result = gw.reweight([0, 1], Geometric(radius=0.1), graph=3 * np.array(EDGE), tol=1e-7)
    assert 4 * (0.5**0.5 - result.weights[0] ** 0.5) ** 2 / 3 == pytest.approx(0.1, rel=1e-6)


def test_conductances_that_span_many_orders():
    graph, losses, base = weighted_cloud(25, spread=5)
    result = gw.reweight(losses, Geometric(penalty=1), graph=graph, base_weights=base)
    assert l1(result.weights, sweep_reference(graph, losses, base, 1)) <= 1e-3


@pytest.mark.parametrize(
    "rule", [Geometric(radius=1e12), Geometric(penalty=0), Geometric(ess=0.01)]
)
def test_saturation_is_exact_and_reports_its_cost(rule):
    result = gw.reweight([0, 1], rule, graph=EDGE)
    assert (result.weights.tolist(), result.penalty) == ([0, 1], 0)
    assert result.divergence == pytest.approx(2)


def test_tied_maxima_share_by_the_cheapest_route():
    graph, losses, base = weighted_cloud(20)
    losses = 1.0 * (losses > 0.8)
    result = gw.reweight(losses, Geometric(radius=1e9), graph=graph, base_weights=base)
    assert l1(result.weights, sweep_reference(graph, losses, base, 1e-5)) <= 1e-3


def test_one_huge_loss():
    graph, losses = cloud(2000)
    losses[7] = 1e9
    assert gw.reweight(losses, Geometric(penalty=1), graph=graph).weights[7] == pytest.approx(1)
    spike = gw.reweight(np.arange(2000) == 7, Geometric(radius=0.5), graph=graph, tol=1e-5)
    assert l1(gw.reweight(losses, Geometric(radius=0.5), graph=graph).weights, spike.weights) < 1e-3


def test_a_hub_is_as_its_two_node_quotient():
    leaves = 50_000
    losses = np.append(0, np.ones(leaves))
    base = np.append(leaves, np.ones(leaves))
    star = gw.reweight(
        losses, Geometric(penalty=1e4), graph=nx.star_graph(leaves), base_weights=base
    )
    assert star.weights[0] == pytest.approx(0.5 / (1 + leaves / 4e4) ** 2, abs=5e-4)


@pytest.mark.parametrize("rule", [Geometric(radius=1e6), Geometric(), gw.GradientFlow(time=50)])
def test_components_keep_their_mass(rule):
    graph = gw.knn_graph([[0], [1], [2], [100], [101], [102]], 2, connect=False)
    weights = gw.reweight([1, 2, 3, 4e9, 5e9, 6e9], rule, graph=graph).weights
    assert weights[:3].sum() == pytest.approx(0.5)


def test_ess_is_the_first_crossing_where_it_rises_again():
    # Mass gathers on the local peak at node 0 before it spreads over the higher plateau.
    graph = nx.star_graph(20)
    graph.add_edges_from(((0, leaf) for leaf in range(21, 40)), weight=0.01)
    losses = np.concatenate([[0.9], np.zeros(20), np.ones(19)])
    result = gw.reweight(losses, Geometric(ess=0.2), graph=graph)
    assert gw.reweight(losses, Geometric(penalty=0), graph=graph).ess > 0.2
    assert result.ess == pytest.approx(0.2, rel=1e-3)
    assert gw.reweight(losses, Geometric(radius=0.9 * result.divergence), graph=graph).ess > 0.2


@pytest.mark.parametrize("implicit_from", [3, 200])
def test_replaying_from_checkpoints_changes_nothing(monkeypatch, implicit_from):
    graph, losses = cloud(100)
    rules = [Geometric(penalty=0.01), Geometric(ess=0.05)]
    monkeypatch.setattr(sweep, "_LATEST", implicit_from)
    stored = [gw.reweight(losses, rule, graph=graph).weights for rule in rules]
    monkeypatch.setattr(tape, "_SMALL_BYTES", 0)
    monkeypatch.setattr(tape, "_VECTORS", 3)
    for rule, expected in zip(rules, stored, strict=True):
        assert np.array_equal(gw.reweight(losses, rule, graph=graph).weights, expected)


@pytest.mark.parametrize(
    "rule",
    [
        Geometric(penalty=0.02),
        Geometric(ess=0.05),
        Geometric(penalty=0.2, entropy=0.1),
        gw.GradientFlow(time=3, entropy=0.1),
    ],
    ids=repr,
)
def test_memory_does_not_grow_with_the_steps(monkeypatch, rule):
    monkeypatch.setattr(tape, "_SMALL_BYTES", 0)
    graph, losses = cloud(500)
    gw.reweight(losses, rule, graph=graph)
    graph, losses = cloud(20_000, neighbours=10)
    tracemalloc.start()
    gw.reweight(losses, rule, graph=graph)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= 60 * losses.nbytes


def test_an_unreachable_tol_raises():
    graph, losses = cloud(30)
    with pytest.raises(gw.ConvergenceError, match="tol"):
        gw.reweight(losses, Geometric(penalty=0.5), graph=graph, tol=1e-19)


@pytest.mark.parametrize("entropy", [0, 0.2, 30])
def test_the_divergence_is_measured_and_not_copied_from_the_radius(entropy):
    graph, losses = cloud(40)
    rule = gw.GeometricWasserstein(radius=0.3 / (1 + entropy**2) / 10, entropy=entropy)
    result = gw.reweight(losses, rule, graph=graph)
    distance = gw.geometric_distance(np.ones(40), result.weights, graph, tol=1e-4)
    assert result.divergence != rule.radius
    assert result.divergence == pytest.approx(rule.radius, rel=1e-3)
    assert result.divergence == pytest.approx(distance**2, rel=3e-3)


def hubs(size, seed):
    rng = np.random.default_rng(seed)
    ends = np.repeat(np.arange(size), 3), (size * rng.random(3 * size) ** 2.5).astype(int)
    return gw.Graph(sparse.coo_array((np.ones(3 * size, bool), ends), (size, size)).tocsr())


def test_two_runs_of_the_same_single_step_do_not_pass_for_agreement():
    # One fast pair of nodes makes the longest steps come first, and both reach the end at once.
    size = 6000
    graph, losses = sparse.eye_array(size, k=1), np.zeros(size)
    losses[0], base = 1, np.ones(size)
    base[1] = 0.3
    result = gw.reweight(
        losses, Geometric(penalty=1 / 3.6), graph=graph, base_weights=base, tol=1e-7
    )
    expected = sweep_reference(gw.Graph(np.eye(12, k=1)), losses[:12], base[:12], 1 / 3.6)
    assert l1(result.weights[:12], expected / base.sum()) <= 1e-7


@pytest.mark.parametrize("entropy", [0, 0.3])
@pytest.mark.parametrize("ess", [0.9, 0.6])
def test_tol_holds_where_a_few_hubs_hold_the_error(ess, entropy):
    graph, losses = hubs(5200, 0), np.random.default_rng(1).standard_t(3, 5200) ** 2
    rule = Geometric(ess=ess, entropy=entropy * losses.std())
    result, tight = (gw.reweight(losses, rule, graph=graph, tol=tol) for tol in (1e-3, 2e-5))
    assert l1(result.weights, tight.weights) <= result.error <= 1e-3


def test_an_ess_takes_one_backward_pass_at_each_finer_refinement(monkeypatch):
    graph, losses = cloud(6000, dimensions=4, neighbours=10)
    refinements, backward = [], Sweep.result
    monkeypatch.setattr(
        Sweep, "result", lambda self: refinements.append(self.scheme.refinement) or backward(self)
    )
    result = gw.reweight(losses, Geometric(), graph=graph)
    assert [refinement for refinement in refinements if refinement > 1] == [2, 4]
    tight = gw.reweight(losses, Geometric(penalty=result.penalty), graph=graph, tol=1e-5)
    assert l1(result.weights, tight.weights) <= result.error
    assert (result.ess, result.divergence) == pytest.approx((0.5, tight.divergence), rel=5e-4)


def test_implicit_steps_on_a_long_path_agree_with_explicit_ones(monkeypatch):
    graph, losses = sparse.eye_array(3000, k=1), np.sin(np.linspace(0, 9, 3000))
    result = gw.reweight(losses, Geometric(ess=0.1), graph=graph)
    monkeypatch.setattr(sweep, "_EARLIEST", np.inf)
    monkeypatch.setattr(sweep, "_LATEST", np.inf)
    explicit = gw.reweight(losses, Geometric(ess=0.1), graph=graph)
    assert 0 < l1(result.weights, explicit.weights) <= 1e-3
