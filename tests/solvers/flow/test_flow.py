import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import expm
from scipy.special import softmax

import gwsolve as gw
from gwsolve import GradientFlow
from tests.problems import EDGE, cloud, euler_reference, flow_reference, l1, weighted_cloud


@pytest.mark.parametrize("tol", [1e-3, 1e-5])
@pytest.mark.parametrize(("time", "entropy"), [(0.3, 0), (40, 0), (0.3, 0.05), (2, 1), (20, 0.2)])
def test_tol_holds_against_scipy(time, entropy, tol):
    graph, losses, base = weighted_cloud(25)
    rule = GradientFlow(time=time, entropy=entropy)
    result = gw.reweight(losses, rule, graph=graph, base_weights=base, tol=tol)
    assert l1(result.weights, flow_reference(graph, losses, base, time, entropy)) <= tol


@pytest.mark.parametrize("entropy", [0, 1e-9])
def test_one_huge_loss(entropy):
    graph, losses = cloud(40)
    losses[0] = 1e9
    rates = graph.to_scipy().toarray() * np.maximum(losses[:, None] - losses, 0)
    expected = expm(0.5 * (rates - np.diag(rates.sum(axis=0)))) @ np.full(40, 1 / 40)
    result = gw.reweight(losses, GradientFlow(time=0.5, entropy=entropy), graph=graph)
    assert l1(result.weights, expected) <= 1e-3


@pytest.mark.parametrize("entropy", [0, 0.1])
def test_fixed_steps_are_the_papers(entropy):
    graph, losses, base = weighted_cloud(30)
    rule = GradientFlow(time=0.3, step=0.01, entropy=entropy)
    result = gw.reweight(losses, rule, graph=graph, base_weights=base)
    assert l1(result.weights, euler_reference(graph, losses, base, 0.01, 30, entropy)) < 1e-12


@pytest.mark.parametrize("size", [2, 5, 8, 13, 70_001])
def test_fixed_steps_with_entropy_at_any_size(size):
    losses, mass = np.sin(np.arange(size)), np.full(size, 1 / size)
    rule = GradientFlow(time=0.3, step=0.1, entropy=0.2)
    result = gw.reweight(losses, rule, graph=sparse.eye_array(size, k=1))
    for _ in range(3):
        rise = np.diff(losses - 0.2 * np.log(mass))
        flux = rise * np.where(rise > 0, mass[:-1], mass[1:])
        mass = mass - 0.1 * np.diff(flux, prepend=0, append=0)
    assert l1(result.weights, mass) < 1e-12


def test_a_step_that_breaks_positivity_is_refused():
    with pytest.raises(ValueError, match=r"step=0.6 .* negative .* limit is 0.5"):
        gw.reweight([0, 2], GradientFlow(time=3, step=0.6), graph=EDGE)


def test_endless_fixed_steps_are_refused_at_once():
    with pytest.raises(ValueError, match="fixed steps"):
        gw.reweight([0, 2], GradientFlow(time=1e9, step=0.01), graph=EDGE)


@pytest.mark.parametrize("rule", [GradientFlow(time=1e300), GradientFlow(ess=0.01)])
def test_mass_stops_at_local_maxima(rule):
    path = np.eye(4, k=1)
    assert gw.reweight([1, 0, 3, 2], rule, graph=path).weights == pytest.approx(
        [5 / 16, 0, 11 / 16, 0]
    )


@pytest.mark.parametrize("strength", [{"time": 1e9}, {"ess": 0.01}], ids=str)
def test_entropy_leads_to_the_gibbs_weights(strength):
    graph, losses = cloud(50)
    result = gw.reweight(losses, GradientFlow(**strength, entropy=0.4), graph=graph)
    assert l1(result.weights, softmax(losses / 0.4)) <= 1e-3


def test_a_loss_too_huge_for_entropy_is_refused():
    graph, losses = cloud(30)
    with pytest.raises(gw.ConvergenceError, match="cap the losses"):
        gw.reweight(np.append(1e160, losses[1:]), GradientFlow(time=1, entropy=0.2), graph=graph)
