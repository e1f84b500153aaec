import numpy as np
import pytest

import gwsolve as gw
from tests.problems import cloud, l1, weighted_cloud

PATH = np.eye(5, k=1)


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
@pytest.mark.parametrize(
    "rule",
    [
        gw.KL(radius=0.1),
        gw.ChiSquare(radius=0.5),
        gw.CressieRead(3, radius=0.2),
        gw.CVaR(0.3),
        gw.TotalVariation(radius=0.3),
        gw.GeometricWasserstein(radius=0.2),
        gw.Huber(),
        gw.MedianOfMeans(1, random_state=0),
    ],
    ids=repr,
)
def test_the_scale_of_the_losses_changes_no_weight(rule, solver):
    expected = gw.reweight(np.arange(5), rule, graph=PATH, tol=1e-6).weights
    for scale in (1e-6, 1, 1e6):
        result = gw.reweight(scale * np.arange(5), rule, graph=PATH, solver=solver)
        assert l1(result.weights, expected) <= 1e-3


@pytest.mark.parametrize(
    "rule",
    [
        gw.GeometricWasserstein(radius=0.3),
        gw.GeometricWasserstein(penalty=1, entropy=0.2),
        gw.GeometricWasserstein(ess=0.6),
        gw.KL(penalty=0.5),
        gw.KL(radius=1e9),
        gw.ChiSquare(radius=2),
        gw.CressieRead(1.5, penalty=0.4),
        gw.Wasserstein(radius=0.2),
        gw.Wasserstein(radius=50),
    ],
    ids=repr,
)
def test_every_field_agrees_with_the_fast_path(rule):
    graph, losses, base = weighted_cloud(15)
    options = {"graph": graph, "base_weights": base}
    fast = gw.reweight(losses, rule, tol=1e-6, **options)
    conic = gw.reweight(losses, rule, solver="cvxpy", **options)
    assert l1(conic.weights, fast.weights) <= 1e-3
    for field in ("risk", "objective", "divergence", "penalty", "ess"):
        assert getattr(conic, field) == pytest.approx(getattr(fast, field), rel=3e-3, abs=1e-5)


@pytest.mark.parametrize("share", [0.88, 1e6])
def test_near_and_past_saturation(share):
    losses = np.arange(5)
    summit = gw.reweight(losses, gw.GeometricWasserstein(penalty=0), graph=PATH).divergence
    rule = gw.GeometricWasserstein(radius=share * summit)
    fast, conic = (gw.reweight(losses, rule, graph=PATH, solver=s) for s in ("auto", "cvxpy"))
    assert l1(conic.weights, fast.weights) <= 1.5e-3
    assert conic.divergence == pytest.approx(fast.divergence, rel=1e-2)


def test_a_large_problem_is_refused_and_the_fast_path_named():
    graph, losses = cloud(3000)
    with pytest.raises(ValueError, match="solver='auto'"):
        gw.reweight(losses, gw.GeometricWasserstein(), graph=graph, solver="cvxpy")


def test_the_flow_has_no_conic_form():
    with pytest.raises(ValueError, match="GradientFlow has no cvxpy form"):
        gw.reweight(np.arange(5), gw.GradientFlow(time=1), graph=PATH, solver="cvxpy")


def test_a_failed_solve_raises():
    class Empty(gw.KL):
        def conic(self, weights, problem, slices):
            return gw.ConicForm([weights >= 1])

    with pytest.raises(gw.ConvergenceError, match="infeasible"):
        gw.reweight([0, 1], Empty(radius=1), solver="cvxpy")


@pytest.mark.parametrize("power", [1.0001, np.pi, 8, 20])
@pytest.mark.parametrize("strength", [{"radius": 5}, {"radius": 300}, {"radius": 1e5}], ids=str)
def test_cressie_read_at_extreme_powers_and_radii(power, strength):
    losses, rule = np.random.default_rng(0).normal(size=100), gw.CressieRead(power, **strength)
    fast, conic = (gw.reweight(losses, rule, solver=solver) for solver in ("auto", "cvxpy"))
    assert l1(conic.weights, fast.weights) <= 1e-3
    assert conic.divergence == pytest.approx(fast.divergence, rel=1e-2)


def test_a_power_that_cvxpy_cannot_resolve_is_refused():
    with pytest.raises(ValueError, match="use KL"):
        gw.reweight(np.arange(5), gw.CressieRead(1.00001, radius=0.1), solver="cvxpy")
