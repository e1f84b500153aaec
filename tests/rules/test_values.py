import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import rel_entr, softmax

import gwsolve as gw
from tests.problems import cloud, l1, weighted_cloud

GRAPHLESS = [
    gw.KL(radius=0.2),
    gw.ChiSquare(radius=0.3),
    gw.CressieRead(3, radius=0.2),
    gw.TotalVariation(radius=0.3),
    gw.CVaR(0.4),
]
CALIBRATED = [
    *GRAPHLESS,
    gw.Wasserstein(),
    gw.GeometricWasserstein(),
    gw.GeometricWasserstein(entropy=0.1),
    gw.GradientFlow(),
    gw.GradientFlow(entropy=0.1),
    gw.GradientFlow(step=0.01),
]


@pytest.mark.parametrize("ess", [0.999, 0.7, 0.3])
@pytest.mark.parametrize("rule", CALIBRATED, ids=repr)
def test_ess_is_met_and_the_found_rule_repeats_it(rule, ess):
    graph, losses, base = weighted_cloud(80)
    result = gw.reweight(losses, rule.with_params(ess=ess), graph=graph, base_weights=base)
    again = gw.reweight(losses, result.rule, graph=graph, base_weights=base)
    assert 1 / (result.weights**2 / base).sum() == pytest.approx(ess, rel=1e-3)
    assert result.rule.ess is None
    assert l1(again.weights, result.weights) <= 1e-3


@pytest.mark.parametrize("rule", GRAPHLESS, ids=repr)
def test_an_ess_out_of_reach_gives_the_strongest_answer(rule):
    result = gw.reweight([0, 1, 1, 1], rule.with_params(ess=0.5))
    assert result.weights == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3])
    assert gw.reweight([0, 1, 1, 1], result.rule).weights == pytest.approx(result.weights)


@pytest.mark.parametrize("rule", GRAPHLESS, ids=repr)
def test_a_base_weight_equals_a_repeated_sample(rule):
    weighted = gw.reweight([1, 2, 3], rule, base_weights=[0.5, 0.25, 0.25])
    assert weighted.risk == pytest.approx(gw.reweight([1, 1, 2, 3], rule).risk, rel=1e-10)


@pytest.mark.parametrize("rule", GRAPHLESS[:3], ids=repr)
def test_the_multiplier_gives_the_same_weights(rule):
    losses = cloud(100)[1]
    ball = gw.reweight(losses, rule)
    charged = gw.reweight(losses, rule.with_params(penalty=ball.penalty))
    assert l1(charged.weights, ball.weights) < 1e-10
    assert charged.objective == pytest.approx(ball.objective - ball.penalty * rule.radius)


def test_kl_on_many_squared_normals():
    losses = np.random.default_rng(0).normal(size=10**5) ** 2
    result = gw.reweight(losses, gw.KL(radius=0.1))
    assert rel_entr(result.weights, 1e-5).sum() == pytest.approx(0.1, rel=1e-10)
    assert l1(result.weights, softmax(losses / result.penalty)) < 1e-10


@pytest.mark.parametrize("radius", [1e-30, 1e-12, 1e-8, 1e-3])
def test_tiny_radii_keep_their_digits(radius):
    weights = gw.reweight([0, 1], gw.ChiSquare(radius=radius)).weights
    assert weights[1] == pytest.approx(0.5 + radius**0.5 / 2, abs=1e-9)


@pytest.mark.parametrize("outlier", [-1e160, 1e160])
@pytest.mark.parametrize("power", [1.01, 2, 40])
def test_power_divergences_meet_the_radius_beside_an_outlier(power, outlier):
    ratio = 6 * gw.reweight([outlier, 1, 2, 3, 4, 5], gw.CressieRead(power, radius=1)).weights
    assert (np.mean(ratio**power) - 1) / (power * (power - 1)) == pytest.approx(1, rel=1e-7)


@pytest.mark.parametrize(
    ("size", "alpha", "risk"), [(50, 0.01, 49), (10, 1 - 0.9, 9), (5, 0.3, 11 / 3), (5, 0.25, 3.8)]
)
def test_cvar_of_a_range(size, alpha, risk):
    assert gw.reweight(np.arange(size), gw.CVaR(alpha)).risk == pytest.approx(risk, rel=1e-12)


def test_ties_share_in_proportion_to_the_base():
    losses, base = [0, 0, 1, 1], np.array([1, 3, 2, 4]) / 10
    moved = gw.reweight(losses, gw.TotalVariation(radius=0.2), base_weights=base)
    assert moved.weights == pytest.approx([0.05, 0.15, 0.8 / 3, 1.6 / 3])
    tail = gw.reweight(losses, gw.CVaR(0.8), base_weights=base)
    assert tail.weights == pytest.approx([1 / 16, 3 / 16, 1 / 4, 1 / 2])


@pytest.mark.parametrize("c", [None, 0.01, 3.0])
def test_huber_risk_is_the_root_of_its_equation(c):
    losses = np.random.default_rng(0).standard_cauchy(40_001)
    reach = c or np.subtract(*np.percentile(losses, [75, 25])) / 2
    root = brentq(lambda mu: np.clip(losses - mu, -reach, reach).sum(), -9, 9, xtol=1e-14)
    assert gw.reweight(losses, gw.Huber(c)).risk == pytest.approx(root, abs=1e-9)


def test_huber_on_mostly_tied_losses():
    assert gw.reweight([0] * 90 + [1] * 10, gw.Huber()).risk == pytest.approx(0.05 / 9)


def test_median_of_means_ignores_outliers():
    losses = np.append(np.random.default_rng(0).random(990), np.full(10, 1e12))
    result = gw.reweight(losses, gw.MedianOfMeans(random_state=0))
    assert result.risk == pytest.approx(0.5, abs=0.1)
    assert np.count_nonzero(result.weights) in (1000 // 21, 1000 // 21 + 1)
    assert gw.reweight(losses, gw.MedianOfMeans(0)).risk == pytest.approx(losses.mean())
    with pytest.raises(ValueError, match="k ≤ 499"):
        gw.reweight(losses, gw.MedianOfMeans(500))


@pytest.mark.parametrize("spike", [1e15, 1e160])
@pytest.mark.parametrize(
    "rule",
    [
        gw.TotalVariation(radius=0.3),
        gw.Wasserstein(radius=0.5),
        gw.GradientFlow(time=0.5),
        gw.CVaR(0.3),
    ],
    ids=repr,
)
def test_a_huge_loss_does_not_absorb_the_others(rule, spike):
    graph, losses = cloud(60)
    mild, huge = (
        gw.reweight(np.append(top, losses[1:]), rule, graph=graph) for top in (1e7, spike)
    )
    assert l1(huge.weights, mild.weights) <= 2e-3


def test_a_hugely_negative_loss_does_not_stall_the_search():
    graph, losses = cloud(60)
    mild, huge = (
        gw.reweight(np.append(low, losses[1:]), gw.GeometricWasserstein(), graph=graph)
        for low in (-1e7, -1e160)
    )
    assert l1(huge.weights, mild.weights) <= 2e-3
