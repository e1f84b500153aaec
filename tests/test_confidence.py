import numpy as np
import pytest
from scipy import stats

import gwsolve as gw


def test_chi_square_gives_the_normal_interval():
    losses = np.random.default_rng(0).random(200)
    rule = gw.ChiSquare(radius=gw.confidence_radius(gw.ChiSquare(), 200, 0.9))
    ends = -gw.reweight(-losses, rule).risk, gw.reweight(losses, rule).risk
    assert ends == pytest.approx(stats.norm.interval(0.9, losses.mean(), losses.std() / 200**0.5))


def test_neymans_ball_gives_wilsons_interval():
    losses = np.arange(50) < 7
    rule = gw.CressieRead(-1, radius=gw.confidence_radius(gw.CressieRead, 50))
    ends = 1 - gw.reweight(~losses, rule).risk, gw.reweight(losses, rule).risk
    assert ends == pytest.approx(stats.binomtest(7, 50).proportion_ci(method="wilson"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((gw.CVaR(0.1), 10), "KL, ChiSquare or CressieRead"),
        (("KL", 10), "KL, ChiSquare or CressieRead"),
        ((gw.KL, 0), "n must be"),
        ((gw.KL, 10, 95), "level must be"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gw.confidence_radius(*arguments)
