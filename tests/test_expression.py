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
    gw.CressieRead(np.e, radius=0.3),
    *(gw.CressieRead(power, radius=0.2) for power in (-2, -1, 0, 0.3, 0.5, 1.5)),
    gw.ChiSquare(penalty=0.4),
    gw.KL(radius=np.inf),
    gw.TotalVariation(radius=0.2, reaches_absent=True),
    gw.Spectral.extremile(3),
    gw.Spectral.mean_cvar(0.3),
    gw.CVaR(0.3),
    gw.TotalVariation(radius=0.2),
    gw.Wasserstein(radius=0.2),
    gw.GeometricWasserstein(radius=0.1),
    gw.GeometricWasserstein(penalty=2, entropy=0.2),
]


class General(gw.KL):
    """It has no dual of its own."""

    dual = gw.Rule.dual


def least(worst, constraints=(), solver=cp.CLARABEL):
    """The solver's own figure: the expression's value comes from the fast path."""
    model = cp.Problem(cp.Minimize(worst), list(constraints))
    model.solve(solver)
    return model.solution.opt_val


def daily_returns(seed):
    rng = np.random.default_rng(seed)
    return 4e-4 + 0.007 * rng.standard_t(4, (250, 1)) + 0.01 * rng.standard_t(4, (250, 10))


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_a_model_reaches_the_minimum_of_the_fast_objective(rule):
    graph, targets, base = weighted_cloud(10)
    base[4] = 0
    options = {"graph": graph, "base_weights": base}
    centre = cp.Variable()
    worst = gw.worst_case_expression(cp.square(centre - targets), rule, **options)
    value = least(worst)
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


@pytest.mark.parametrize("rule", [r for r in RULES if not r.needs_graph], ids=repr)
@pytest.mark.filterwarnings("error")
def test_a_dual_holds_strata_and_pools_groups(rule):
    rng, rows = np.random.default_rng(0), np.arange(12)
    losses = rng.normal(size=12)
    options = {"base_weights": rng.random(12), "hold": rows % 2, "groups": rows // 4}
    expected = gw.reweight(losses, rule, **options).objective
    worst = gw.worst_case_expression(losses, rule, **options)
    assert least(worst) == pytest.approx(expected, abs=3e-5)


@pytest.mark.parametrize("seed", range(4))
def test_small_losses_are_solved_accurately(seed):
    returns, rule = daily_returns(seed), gw.KL(radius=0.1)
    holdings = cp.Variable(10, nonneg=True)
    value = least(gw.worst_case_expression(-returns @ holdings, rule), [cp.sum(holdings) == 1])
    # No portfolio does better against this one distribution in the ball.
    found = gw.reweight(-returns @ holdings.value, rule)
    assert value == pytest.approx(found.objective, rel=1e-5)
    assert value == pytest.approx((-found.weights @ returns).min(), rel=2e-3)


@pytest.mark.parametrize("kind", [gw.KL, gw.ChiSquare, gw.TotalVariation, General])
@pytest.mark.parametrize("name", ["radius", "penalty"])
def test_a_strength_may_be_a_parameter(kind, name):
    strength, centre, targets = cp.Parameter(nonneg=True), cp.Variable(), np.array([0, 1, 1, 5])
    rule = kind(**{name: strength})
    model = cp.Problem(cp.Minimize(gw.worst_case_expression(cp.abs(centre - targets), rule)))
    assert model.is_dpp()
    for strength.value in (0.1, 0.6):
        model.solve(cp.CLARABEL)
        fixed = gw.reweight(np.abs(centre.value - targets), kind(**{name: strength.value}))
        assert [model.value, model.solution.opt_val] == pytest.approx([fixed.objective] * 2, 1e-5)
    with pytest.raises(TypeError, match=f"{name} is a cvxpy expression"):
        gw.reweight(targets, rule)


def test_the_value_and_gradient_are_the_worst_case_even_where_it_is_slack():
    centre, targets, rule = cp.Variable(), np.arange(5.0), gw.KL(radius=0.2)
    worst = gw.worst_case_expression(cp.square(centre - targets), rule)
    assert worst.value is None
    least(cp.square(centre - 1), [worst <= 100, 2 * worst <= 300])
    expected = gw.reweight((1 - targets) ** 2, rule)
    assert worst.value == pytest.approx(expected.objective, rel=1e-4)
    assert worst.grad[centre] == pytest.approx(expected.weights @ (2 - 2 * targets), rel=1e-4)


@pytest.mark.parametrize("rule", [gw.CVaR(0.3), gw.TotalVariation(radius=0.2)], ids=repr)
def test_a_linear_set_stays_a_linear_program(rule):
    centre, targets = cp.Variable(integer=True), np.array([0, 1, 2.2, 7])
    value = least(gw.worst_case_expression(cp.abs(centre - targets), rule), solver=cp.SCIPY)
    assert value == pytest.approx(min(gw.reweight(abs(x - targets), rule).risk for x in range(8)))


def test_only_a_graph_has_a_size_limit():
    for rule in (gw.KL(radius=0.1), General(radius=0.1)):
        assert gw.worst_case_expression(cp.Variable(30_000), rule).is_convex()
    graph = gw.knn_graph(np.random.default_rng(0).normal(size=(1000, 2)))
    with pytest.raises(ValueError, match=r"4,000 edges.*gradient method"):
        gw.worst_case_expression(cp.Variable(1000), gw.GeometricWasserstein(radius=1), graph=graph)


@pytest.mark.parametrize("size", [1, 2, 19, 32, 45])
def test_a_spectral_risk_of_equal_weights_is_exact(size):
    losses, rule = np.random.default_rng(size).normal(size=size), gw.Spectral.exponential(3)
    value = least(gw.worst_case_expression(losses, rule))
    assert value == pytest.approx(gw.reweight(losses, rule).risk, abs=1e-7)
