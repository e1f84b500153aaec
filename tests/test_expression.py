import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import gwsolve as gw
from tests.problems import weighted_cloud

RULES = [
    gw.KL(radius=0.2),
    gw.KL(penalty=0.5),
    gw.KL(radius=0),
    gw.ChiSquare(radius=0.5),
    gw.CressieRead(3, penalty=1),
    gw.CVaR(0.3),
    gw.TotalVariation(radius=0.2),
    gw.Wasserstein(radius=0.2),
    gw.GeometricWasserstein(radius=0.1),
    gw.GeometricWasserstein(penalty=2, entropy=0.2),
]


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_a_model_reaches_the_minimum_of_the_fast_objective(rule):
    graph, targets, base = weighted_cloud(10)
    base[4] = 0
    options = {"graph": graph, "base_weights": base}
    centre = cp.Variable()
    worst = gw.worst_case_expression(cp.square(centre - targets), rule, **options)
    value = cp.Problem(cp.Minimize(worst)).solve(cp.CLARABEL)
    best = minimize_scalar(
        lambda x: gw.reweight((x - targets) ** 2, rule, tol=1e-6, **options).objective
    )
    assert (value, centre.value) == pytest.approx((best.fun, best.x), abs=2e-3)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_constant_losses_have_a_value(scale):
    worst = gw.worst_case_expression(scale * np.arange(5), gw.CVaR(0.25))
    assert worst.value == pytest.approx(3.8 * scale, rel=1e-4)


@pytest.mark.parametrize(
    ("losses", "rule", "message"),
    [
        (cp.Variable(3), gw.KL(ess=0.5), "ess"),
        (cp.Variable(3), gw.KL(), "ess"),
        (cp.Variable(3), gw.Huber(), "no cvxpy form"),
        (cp.sqrt(cp.Variable(3)), gw.CVaR(0.5), "convex"),
        (cp.Variable((3, 2)), gw.CVaR(0.5), "1-D"),
    ],
)
def test_what_is_not_convex_is_refused(losses, rule, message):
    with pytest.raises(ValueError, match=message):
        gw.worst_case_expression(losses, rule)
