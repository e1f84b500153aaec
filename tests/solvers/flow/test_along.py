import numpy as np
import pytest

import gwsolve as gw
from gwsolve.solvers.devices.cpu import Passes
from tests.problems import EDGE, cloud, flow_reference, l1, weighted_cloud


@pytest.mark.parametrize("entropy", [0, 0.1])
def test_the_weights_along_a_flow_are_within_tol(entropy):
    graph, losses, base = weighted_cloud(30)
    rule = gw.GradientFlow(time=3, entropy=entropy)
    options = {"graph": graph, "base_weights": base, "min_ess": 0.9, "return_weights": True}
    curve = gw.risk_curve(losses, rule, n_points=8, **options)
    assert curve.strength[-1] == 3
    for time, weights in zip(curve.strength[1:], curve.weights[1:], strict=True):
        assert l1(weights, flow_reference(graph, losses, base, time, entropy)) <= 1e-3


def test_fixed_steps_give_each_time_its_own_answer():
    graph, losses = cloud(50)
    rule = gw.GradientFlow(step=0.01, entropy=0.05)
    curve = gw.risk_curve(losses, rule, graph=graph, min_ess=0.5, return_weights=True)
    for time, weights in zip(curve.strength, curve.weights, strict=True):
        assert (
            l1(weights, gw.reweight(losses, rule.with_params(time=time), graph=graph).weights)
            < 1e-12
        )


@pytest.mark.parametrize("step", [None, 0.01])
def test_a_curve_follows_the_flow_once(monkeypatch, step):
    graph, losses = cloud(200)
    calls, transport = [], Passes.transport
    monkeypatch.setattr(Passes, "transport", lambda *a, **k: calls.append(0) or transport(*a, **k))
    rule = gw.GradientFlow(time=2, step=step)
    gw.reweight(losses, rule, graph=graph)
    one = len(calls)
    gw.risk_curve(losses, rule, graph=graph, min_ess=1, return_weights=True)
    assert len(calls) - one <= 4 * one


def test_a_flow_without_end_is_followed_until_it_settles():
    curve = gw.risk_curve([0, 1], gw.GradientFlow(time=np.inf), graph=EDGE, min_ess=0.9)
    assert np.isfinite(curve.strength[:-1]).all()
    assert curve.risk == pytest.approx(1 - np.exp(-curve.strength) / 2, abs=1e-3)
