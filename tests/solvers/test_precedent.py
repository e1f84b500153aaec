import pickle
from dataclasses import replace

import numpy as np
import pytest

import gwsolve as gw
from gwsolve import GeometricWasserstein as Geometric
from gwsolve.solvers import precedent
from gwsolve.solvers.devices.cpu import Passes
from tests.problems import cloud, l1, weighted_cloud

RULES = [
    Geometric(),
    Geometric(radius=0.3),
    Geometric(penalty=0.7),
    Geometric(entropy=0.1),
    Geometric(radius=0.2, entropy=0.1),
    Geometric(penalty=0.7, entropy=0.1),
    Geometric(penalty=0.2, entropy=0.5),
    gw.GradientFlow(ess=0.4),
    gw.GradientFlow(time=0.5, entropy=0.1),
]


def moved(losses, seed=0, share=0.01):
    return losses + share * losses.std() * np.random.default_rng(seed).normal(size=losses.size)


@pytest.fixture
def counted(monkeypatch):
    """`reweight`, which also gives its number of passes over the graph."""
    calls = []
    for name in ("hamiltonian", "euler_step", "transport"):
        method = getattr(Passes, name)
        monkeypatch.setattr(
            Passes, name, lambda *a, method=method, **k: calls.append(0) or method(*a, **k)
        )

    def reweight(*arguments, **options):
        calls.clear()
        return gw.reweight(*arguments, **options), len(calls)

    return reweight


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_tol_holds_along_a_chain_of_starts(rule):
    graph, losses, base = weighted_cloud(120)
    options, result = {"graph": graph, "base_weights": base}, None
    drift = moved(losses) - losses
    for step in range(30):
        losses = moved(losses + drift, step)
        result = gw.reweight(losses, rule, start=result, **options)
        assert result.weights.min() > 0
        assert result.weights.sum() == pytest.approx(1, abs=1e-12)
        if step % 10 == 9:
            tight = gw.reweight(losses, rule, tol=3e-5, **options)
            assert l1(result.weights, tight.weights) <= 1e-3
            assert (result.divergence or 0) == pytest.approx(tight.divergence or 0, rel=3e-3)


@pytest.mark.parametrize(("entropy", "share"), [(0, 0.45), (0.1, 0.45)])
def test_a_near_start_saves_most_passes(counted, entropy, share):
    graph, losses = cloud(6000, dimensions=4, neighbours=10)
    rule = Geometric(entropy=entropy)
    start, cold = counted(losses, rule, graph=graph)
    start = pickle.loads(pickle.dumps(start))
    assert len(pickle.dumps(start)) <= 7 * losses.nbytes
    result, warm = counted(moved(losses), rule, graph=graph, start=start)
    tight = gw.reweight(moved(losses), rule, graph=graph, tol=3e-5)
    assert warm <= share * cold
    assert l1(result.weights, tight.weights) <= result.error <= 1e-3


def useless_starts(graph, losses, rule):
    yield gw.reweight(losses, gw.KL())
    yield gw.reweight(-losses, rule, graph=graph)
    yield gw.reweight(np.zeros(losses.size), rule, graph=graph)
    yield gw.reweight(losses, rule, graph=cloud(losses.size, seed=1)[0])
    yield gw.reweight(losses, rule, graph=graph, base_weights=np.arange(losses.size) % 3)
    yield gw.reweight(losses, rule, graph=graph, tol=1e-5)
    yield gw.reweight(losses, rule.with_params(ess=0.95), graph=graph)
    yield gw.reweight(losses, rule.with_params(entropy=0.02), graph=graph)
    yield gw.reweight(losses, Geometric(radius=np.inf), graph=graph)


@pytest.mark.parametrize("rule", RULES[::2], ids=repr)
def test_a_useless_start_changes_nothing(counted, rule):
    graph, losses = cloud(100)
    expected, cold = counted(losses, rule, graph=graph)
    for start in useless_starts(graph, losses, rule):
        result, passes = counted(losses, rule, graph=graph, start=start)
        assert np.array_equal(result.weights, expected.weights)
        assert passes <= cold


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_tol_holds_even_if_an_unlike_problem_is_taken_for_a_like_one(monkeypatch, rule):
    monkeypatch.setattr(precedent, "_ALIKE", 3)
    graph, losses = cloud(100)
    other, other_losses = cloud(100, seed=1)
    start = gw.reweight(other_losses, rule, graph=other, base_weights=np.linspace(1, 2, 100))
    result = gw.reweight(losses, rule, graph=graph, start=start)
    assert l1(result.weights, gw.reweight(losses, rule, graph=graph, tol=3e-5).weights) <= 1e-3


@pytest.mark.parametrize("entropy", [0, 0.1])
def test_one_strength_starts_another(counted, entropy):
    graph, losses = cloud(300)
    start = gw.reweight(losses, Geometric(entropy=entropy), graph=graph)
    start = replace(start, weights=np.full(300, np.nan))
    for rule in (start.rule, start.rule.with_params(penalty=start.penalty)):
        result, warm = counted(moved(losses), rule, graph=graph, start=start)
        tight = gw.reweight(moved(losses), rule, graph=graph, tol=3e-5)
        assert l1(result.weights, tight.weights) <= 1e-3
        assert warm <= 1.2 * counted(moved(losses), rule, graph=graph)[1]


def test_a_start_past_a_dip_does_not_hide_the_first_crossing():
    # Mass gathers on the local peak at node 0, spreads over the plateau, and gathers on node 39.
    graph = np.zeros((40, 40))
    graph[0, 1:21], graph[0, 21:] = 1, 0.01
    losses = np.concatenate([[0.9], np.zeros(20), np.ones(18), [1.00001]])
    assert gw.reweight(losses, Geometric(penalty=1e-3), graph=graph).ess > 0.3
    start = gw.reweight(losses, Geometric(penalty=6e-8), graph=graph)
    rule = Geometric(ess=start.ess)
    first = gw.reweight(losses, rule, graph=graph)
    assert first.penalty > 1e-3
    result = gw.reweight(losses, rule, graph=graph, start=start)
    assert result.divergence == pytest.approx(first.divergence, rel=1e-2)
