import networkx as nx
import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp, rel_entr

import gwsolve as gw
from gwsolve import GeometricWasserstein as Geometric
from gwsolve.solvers.geometric import proof
from tests.problems import EDGE, cloud, l1, weighted_cloud


def two_node_objective(radius=np.inf, penalty=0.0, entropy=0.0):
    """For losses (0, 1) on one edge, where draining ½ to r² costs 4·(√½ − r)²."""

    def loss(root):
        weights = np.array([root**2, 1 - root**2])
        cost = 4 * (0.5**0.5 - root) ** 2
        return entropy * rel_entr(weights, 0.5).sum() + penalty * cost - weights[1]

    least = max(0.5**0.5 - radius**0.5 / 2, 0)
    inside = minimize_scalar(loss, bounds=(least, 0.5**0.5), options={"xatol": 1e-12}).fun
    return -min(inside, loss(least))


@pytest.mark.parametrize("entropy", [0, 0.05, 2])
@pytest.mark.parametrize(
    "strength",
    [{"radius": r} for r in (1e-8, 0.1, 1.9, 2, 50)] + [{"penalty": p} for p in (1e-7, 0.05, 30)],
    ids=str,
)
def test_the_bracket_holds_the_two_node_closed_form(strength, entropy):
    truth = two_node_objective(**strength, entropy=entropy)
    rule = Geometric(**strength, entropy=entropy)
    lower, upper = gw.reweight([0, 1], rule, graph=EDGE, certify=True).bounds
    assert lower <= truth <= upper
    assert upper - lower <= 2e-3 * (truth - 0.5)


@pytest.mark.parametrize(
    "rule", [Geometric(radius=0.2), Geometric(penalty=1, entropy=0.2)], ids=repr
)
@pytest.mark.parametrize("hold", [None, np.arange(12) % 3 == 0])
def test_the_bracket_holds_cvxpy(rule, hold):
    graph, losses, base = weighted_cloud(12)
    options = {"graph": graph, "base_weights": base, "hold": hold, "certify": True}
    conic = gw.reweight(losses, rule, solver="cvxpy", tol=1e-4, **options)
    for lower, upper in (conic.bounds, gw.reweight(losses, rule, **options).bounds):
        assert lower - 1e-6 <= conic.objective <= upper + 1e-6
        assert upper - lower <= 2e-3 * (lower - base @ losses)


def hard_problems():
    graph, losses = cloud(150)
    yield graph, 1e-30 * losses
    yield graph, 1e6 + (losses > 1)
    yield graph, np.where(np.arange(150) == 3, 1e9, losses)
    yield weighted_cloud(60, spread=4)[:2]
    yield nx.star_graph(499), np.sin(np.arange(500))


@pytest.mark.parametrize(("graph", "losses"), list(hard_problems()))
def test_the_bracket_shrinks_with_tol_around_one_value(graph, losses):
    rule = gw.reweight(losses, Geometric(ess=0.2), graph=graph).rule
    loose, tight = (
        gw.reweight(losses, rule, graph=graph, tol=tol, certify=True).bounds for tol in (1e-3, 1e-5)
    )
    gain = tight[0] - losses.mean()
    assert loose[0] <= tight[1]
    assert tight[0] <= loose[1]
    assert 0 < loose[1] - loose[0] <= 2e-3 * gain
    assert 0 < tight[1] - tight[0] <= 4e-5 * gain


@pytest.mark.parametrize("entropy", [0, 0.1])
@pytest.mark.parametrize("factor", [0.6, 1.7])
def test_the_bounds_hold_from_a_wrong_time_and_the_longest_steps(monkeypatch, factor, entropy):
    graph, losses = cloud(80)
    rule = Geometric(radius=0.5, entropy=entropy)
    truth = gw.reweight(losses, rule, graph=graph, tol=1e-5).objective
    gains = proof.Proof.gains
    monkeypatch.setattr(proof, "_FIRST_REFINEMENT", 1.0)
    monkeypatch.setattr(proof, "_MAX_TRIES", 1)
    monkeypatch.setattr(proof, "_MAX_RAISES", 2)
    monkeypatch.setattr(
        proof.Proof,
        "gains",
        lambda self, time, _, tol, **options: gains(self, factor * time, None, tol, **options),
    )
    lower, upper = gw.reweight(losses, rule, graph=graph, certify=True).bounds
    assert losses.mean() < lower < truth < upper < losses.max()


def test_the_limits_are_proved_to_rounding():
    graph, losses = cloud(50)
    for rule, truth in [
        (Geometric(radius=0), losses.mean()),
        (Geometric(ess=1, entropy=1), losses.mean()),
        (Geometric(penalty=np.inf), losses.mean()),
        (Geometric(radius=1, entropy=1e30), losses.mean()),
        (Geometric(radius=1e9), losses.max()),
        (Geometric(ess=1e-3), losses.max()),
        (Geometric(penalty=0), losses.max()),
        (Geometric(radius=np.inf, entropy=1), logsumexp(losses, b=1 / 50)),
    ]:
        lower, upper = gw.reweight(losses, rule, graph=graph, certify=True).bounds
        assert truth - 1e-11 <= lower <= truth <= upper <= truth + 1e-11


@pytest.mark.parametrize("entropy", [0, 0.1])
@pytest.mark.parametrize("kind", ["smooth", "binary", "heavy"])
def test_error_covers_the_truth_on_a_large_graph(kind, entropy):
    # From 5,000 nodes the error is estimated more boldly, and no other solver reaches that far.
    graph, smooth = cloud(5200, dimensions=3)
    heavy = np.random.default_rng(0).standard_t(3, smooth.size) ** 2
    losses = {"smooth": smooth, "binary": 1.0 * (smooth > 1), "heavy": heavy}[kind]
    rule = Geometric(radius=0.05, entropy=entropy)
    result = gw.reweight(losses, rule, graph=graph)
    tight = gw.reweight(losses, rule, graph=graph, tol=1e-5, certify=True)
    lower, upper = tight.bounds
    assert upper - lower <= 4e-5 * (lower - losses.mean())
    assert tight.objective == pytest.approx(lower, abs=tight.error * np.ptp(losses) + upper - lower)
    assert l1(result.weights, tight.weights) <= result.error
    # Weights within ``error`` in L1 move the objective by at most this.
    reach = result.error * np.ptp(losses) / 2
    assert upper - reach <= result.objective <= lower + reach
