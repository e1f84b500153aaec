from functools import partial

import numpy as np
import pytest

import gwsolve as gw
from gwsolve.solvers.geometric.sweep import Sweep
from tests.problems import EDGE, cloud, l1, weighted_cloud

RULES = [
    gw.GeometricWasserstein(),
    gw.GeometricWasserstein(entropy=0.05),
    gw.GradientFlow(),
    gw.KL(radius=0.01),
    gw.CVaR(),
    gw.TotalVariation(),
    gw.Wasserstein(),
]


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_each_point_is_the_rule_at_its_strength(rule):
    graph, losses, base = weighted_cloud(80)
    options = {"graph": graph, "base_weights": base}
    curve = gw.risk_curve(losses, rule, n_points=6, min_ess=0.2, **options)
    assert (curve.risk[0], curve.ess[0]) == pytest.approx((base @ losses, 1))
    assert curve.ess[-1] == pytest.approx(0.2, rel=1e-3)
    assert (np.diff(curve.risk) > 0).all()
    for strength, risk, ess in zip(curve.strength, curve.risk, curve.ess, strict=True):
        result = gw.reweight(losses, rule.with_params(**{rule.strengths[0]: strength}), **options)
        assert (result.risk, result.ess) == pytest.approx((risk, ess), abs=2e-3)


def test_the_curve_runs_to_a_stronger_rule():
    assert gw.risk_curve(np.arange(500), gw.KL(radius=5)).divergence[-1] == pytest.approx(5)


def test_a_curve_that_saturates():
    curve = gw.risk_curve([0, 1], gw.GeometricWasserstein(), graph=EDGE)
    assert curve.risk == pytest.approx(1 - (0.5**0.5 - curve.strength**0.5 / 2) ** 2, abs=1e-3)
    assert curve.risk[-1] == 1


def test_a_robust_rule_has_no_curve():
    with pytest.raises(ValueError, match="no strength"):
        gw.risk_curve([0, 1], gw.Huber())


@pytest.mark.parametrize("n_points", [2, 3, 40])
def test_a_large_curve_without_weights_is_that_with_them(monkeypatch, n_points):
    graph, losses, base = weighted_cloud(5000)
    curve = partial(
        gw.risk_curve, losses, gw.GeometricWasserstein(), graph=graph, base_weights=base
    )
    full = curve(n_points=n_points, return_weights=True)
    calls, backward = [], Sweep.result
    monkeypatch.setattr(Sweep, "result", lambda self: calls.append(0) or backward(self))
    outline = curve(n_points=n_points)
    assert len(calls) <= 25
    assert outline.strength == pytest.approx(full.divergence)
    assert outline.risk == pytest.approx(full.weights @ losses, abs=1e-3 * losses.std())
    assert outline.ess == pytest.approx(1 / (full.weights**2 / base).sum(axis=1), rel=1e-3)


def test_tol_holds_early_on_a_curve_whose_end_is_easy():
    # Near saturation long steps are accurate, as they are not on the way there.
    graph = cloud(5200, neighbours=10)[0]
    losses = 1.0 * (np.random.default_rng(0).random(5200) < 0.2)
    curve = gw.risk_curve(losses, gw.GeometricWasserstein(), graph=graph, return_weights=True)
    for radius, weights in zip(curve.strength[1:4], curve.weights[1:], strict=False):
        tight = gw.reweight(losses, gw.GeometricWasserstein(radius=radius), graph=graph, tol=2e-5)
        assert l1(weights, tight.weights) <= 1e-3
