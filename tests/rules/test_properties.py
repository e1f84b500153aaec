import pytest

import gwsolve as gw
from gwsolve.testing import check_against_cvxpy, check_rule

BALLS = [gw.KL, gw.ChiSquare, gw.TotalVariation, gw.Wasserstein, gw.GeometricWasserstein]
WITH_CONIC_FORM = [
    *(ball(**strength) for ball in BALLS for strength in ({"radius": 0.1}, {"penalty": 0.7}, {})),
    gw.GeometricWasserstein(radius=0.2, entropy=0.3),
    gw.CressieRead(1.2, radius=0.2),
    gw.CressieRead(3, penalty=0.5),
    gw.CressieRead(5),
    gw.CVaR(0.3),
    gw.CVaR(),
    gw.Huber(),
    gw.Huber(0.4),
    gw.MedianOfMeans(),
    gw.MedianOfMeans(2),
]
FLOWS = [
    gw.GradientFlow(),
    gw.GradientFlow(time=0.5, entropy=0.3),
    gw.GradientFlow(time=0.1, step=1e-3),
]


@pytest.mark.parametrize("rule", WITH_CONIC_FORM + FLOWS, ids=repr)
def test_declared_properties(rule):
    check_rule(rule, max_examples=15)


@pytest.mark.parametrize("rule", WITH_CONIC_FORM, ids=repr)
def test_agreement_with_cvxpy(rule):
    check_against_cvxpy(rule, max_examples=8)
