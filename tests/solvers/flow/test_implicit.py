"""The implicit steps of the flow with entropy."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax

import gwsolve as gw
from gwsolve.kernels.arcs import settling
from gwsolve.solvers.flow import implicit
from gwsolve.solvers.flow.implicit import StageSolver
from tests.problems import cloud, flow_reference, l1

GRID = nx.convert_node_labels_to_integers(nx.grid_2d_graph(10, 6))


def recorded(monkeypatch, owner, name):
    """The arguments and the result of each call from here on."""
    calls, original = [], getattr(owner, name)

    def record(*arguments):
        calls.append((arguments, original(*arguments)))
        return calls[-1][1]

    monkeypatch.setattr(owner, name, record)
    return calls


def waves(size):
    return np.sin(np.arange(size) / size * 20)


@pytest.mark.parametrize("tol", [1e-3, 1e-5])
@pytest.mark.parametrize("network", [nx.star_graph(29), nx.path_graph(30)], ids=["star", "path"])
def test_tol_holds_on_the_way_across_valleys(network, tol):
    graph, losses, base = gw.Graph(network), waves(30), np.full(30, 1 / 30)
    result = gw.reweight(losses, gw.GradientFlow(time=2000, entropy=0.2), graph=graph, tol=tol)
    expected = flow_reference(graph, losses, base, 2000, 0.2)
    assert l1(result.weights, expected) <= tol < l1(softmax(losses / 0.2), expected)


def test_a_star_takes_few_of_newtons_steps(monkeypatch):
    stages = recorded(monkeypatch, StageSolver, "solve")
    solves = recorded(monkeypatch, StageSolver, "_solve_linear")
    rule = gw.GradientFlow(ess=0.05, entropy=0.07)
    result = gw.reweight(waves(300), rule, graph=nx.star_graph(299))
    assert l1(result.weights, softmax(waves(300) / 0.07)) <= 1e-3
    assert all(mass is not None for _, mass in stages)
    assert 0 < len(solves) < 3 * len(stages) < 1000


def test_a_long_flow_takes_a_few_sweeps_a_stage(monkeypatch):
    graph, losses = cloud(1000)
    stages = recorded(monkeypatch, StageSolver, "solve")
    sweeps = recorded(monkeypatch, settling, "sweep_nodes")
    gw.reweight(losses, gw.GradientFlow(time=10, entropy=0.1), graph=graph)
    assert 0 < len(sweeps) < 5 * len(stages) < 1500


@pytest.mark.parametrize(
    ("network", "losses", "time", "entropy"),
    [
        (GRID, np.random.default_rng(3).normal(size=60), 4e4, 0.01),
        (nx.barabasi_albert_graph(90, 2, seed=0), waves(90), 1e5, 0.02),
        (nx.path_graph(5), [0, 50, 1, 31, 0], 50, 0.55),
    ],
    ids=["many peaks", "hubs", "neighbours at the least mass"],
)
def test_a_stage_is_as_accurate_as_it_was_asked_to_be(monkeypatch, network, losses, time, entropy):
    stages = recorded(monkeypatch, StageSolver, "solve")
    gw.reweight(losses, gw.GradientFlow(time=time, entropy=entropy), graph=network)
    monkeypatch.undo()
    errors = []
    for (solver, start, dt, _, allowed), mass in stages:
        better = None if mass is None else solver.solve(start, dt, mass, 1e-4 * allowed)
        errors += [] if better is None else [l1(mass, better) / allowed]
    assert len(errors) > 0.9 * len(stages)
    # Restoring the total mass can double an error, and the imbalance is itself an estimate.
    assert max(errors) < 4


def test_chunks_that_are_swept_at_once_share_no_arc(monkeypatch):
    side = sparse.eye_array(70, k=1)
    graph, losses = gw.Graph(sparse.kronsum(side, side, "csr")), waves(4900) + np.sin(range(4900))
    rule = gw.GradientFlow(time=10, entropy=0.1)
    whole = gw.reweight(losses, rule, graph=graph)
    monkeypatch.setattr(implicit, "CHUNK", 128)
    stages = recorded(monkeypatch, StageSolver, "solve")
    assert l1(gw.reweight(losses, rule, graph=graph).weights, whole.weights) < 1e-4
    rows, columns = graph.layout.matrix(None).nonzero()
    assert 1 < stages[0][0][0]._turns == 1 + np.abs(rows // 128 - columns // 128).max() < 10


def test_a_guess_does_not_tie_two_peaks_through_a_light_node(monkeypatch):
    made = recorded(monkeypatch, StageSolver, "__init__")
    gw.reweight([1, 0, 1], gw.GradientFlow(time=100, entropy=0.04), graph=nx.path_graph(3))
    solver = made[0][0][0]
    assert solver.scaled.layout.order.tolist() == [0, 2, 1]
    # Both peaks seem to feed the valley, which is too deep for any mass to cross it.
    start, guess = np.array([0.501, 0.499, 0]), np.array([0.5, 0.5, 0.499 * np.exp(-25)])
    assert l1(solver.solve(start, 1e3 / solver.entropy, guess, 1e-5), start) <= 1e-5
