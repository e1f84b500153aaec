"""``hold`` and ``groups``, against cvxpy models written here from the definitions."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gwsolve as gw
from gwsolve.testing import strategies
from tests.problems import cloud, l1

SETS = {
    gw.KL(radius=0.3): lambda p, q: cp.sum(cp.rel_entr(p, q)) <= 0.3,
    gw.ChiSquare(radius=1.5): lambda p, q: cp.sum((p - q) ** 2 / q) <= 1.5,
    gw.CressieRead(1.25, radius=0.4): lambda p, q: q @ (p / q) ** 1.25 <= 1 + 0.4 * 1.25 * 0.25,
    gw.CressieRead(6, radius=0.5): lambda p, q: q @ (p / q) ** 6 <= 1 + 0.5 * 30,
    gw.TotalVariation(radius=0.2): lambda p, q: cp.norm1(p - q) <= 0.4,
    gw.CVaR(0.3): lambda p, q: p <= q / 0.3,
}


def problem(seed, size=40):
    rng = np.random.default_rng(seed)
    strata, base = rng.integers(4, size=size), rng.uniform(0.2, 2, size)
    losses = (rng.exponential(size=size) * (1 + strata)).round(seed % 3)
    return losses, base / base.sum(), strata


def masses(weights, labels):
    return np.bincount(labels, weights)


@pytest.mark.filterwarnings("ignore:Power atom|Solution may be inaccurate")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rule", SETS, ids=repr)
def test_held_strata_share_one_budget(rule, seed):
    losses, base, strata = problem(seed)
    p = cp.Variable(losses.size, nonneg=True)
    held = [cp.sum(p[strata == s]) == base[strata == s].sum() for s in range(4)]
    best = cp.Problem(cp.Maximize(losses @ p), [SETS[rule](p, base), *held]).solve(cp.CLARABEL)
    options = {"base_weights": base, "hold": strata}
    result = gw.reweight(losses, rule, **options)
    p.value = result.weights
    assert np.max(SETS[rule](p, base).violation()) < 1e-6
    assert masses(result.weights, strata) == pytest.approx(masses(base, strata), abs=1e-12)
    bound = cp.Variable()
    inside = [gw.worst_case_expression(losses, rule, **options) <= bound]
    found = [
        result.risk,
        gw.reweight(losses, rule, solver="cvxpy", **options).risk,
        cp.Problem(cp.Minimize(bound), inside).solve(cp.CLARABEL),
    ]
    assert found == pytest.approx([best] * 3, rel=1e-5)


RULES = [gw.KL(), gw.ChiSquare(), gw.TotalVariation(), gw.CVaR()] + [
    gw.CressieRead(power) for power in (1 + 1e-7, 1.5, 3, 25)
]


@pytest.mark.parametrize("rule", RULES, ids=repr)
@given(strategies.examples(3, 14), st.sampled_from([1, 1 - 1e-12, 0.99, 0.6, 0.2, 1e-3]))
def test_two_copies_held_apart_each_get_the_plain_answer(rule, example, ess):
    rule, base = rule.with_params(ess=ess), example.base_weights
    # Binary fractions, so that adding a constant keeps every tie.
    losses = np.round(example.losses * 1024) / 1024
    plain = gw.reweight(losses, rule, base_weights=base)
    options = {
        "base_weights": None if base is None else np.append(base, 3 * base),
        "hold": np.repeat(["low", "high"], example.losses.size),
    }
    losses = np.append(losses, losses + 64)
    held = gw.reweight(losses, rule, **options)
    first, second = held.weights.reshape(2, -1)
    assert l1(first + second, plain.weights) < 1e-6
    assert l1(gw.reweight(losses, held.rule, **options).weights, held.weights) < 1e-6


@pytest.mark.parametrize("rule", [gw.KL(), gw.ChiSquare(), gw.CressieRead(4)], ids=repr)
def test_the_penalty_found_gives_the_same_weights(rule):
    losses, base, strata = problem(1)
    found = gw.reweight(losses, rule, base_weights=base, hold=strata)
    charged = rule.with_params(penalty=found.penalty)
    again = gw.reweight(losses, charged, base_weights=base, hold=strata)
    assert (found.ess, again.divergence) == pytest.approx((0.5, found.divergence))
    assert l1(again.weights, found.weights) < 1e-7


@pytest.mark.parametrize("rule", [gw.GeometricWasserstein(), gw.Wasserstein(), gw.GradientFlow()])
def test_on_a_graph_the_edges_between_strata_are_dropped(rule):
    graph, losses = cloud(200)
    strata = np.arange(200) % 2
    cut = graph.to_scipy().toarray() * (strata[:, None] == strata)
    held = gw.reweight(losses, rule, graph=graph, hold=strata)
    assert np.array_equal(held.weights, gw.reweight(losses, rule, graph=cut).weights)
    assert masses(held.weights, strata) == pytest.approx([0.5, 0.5])


def test_a_users_ball_is_held_by_its_definition():
    class Contamination(gw.Ball):
        def solve(self, problem):
            raise AssertionError("it knows nothing of strata")

        def conic(self, weights, problem, slices):
            share = cp.Variable(nonneg=True)
            return gw.ConicForm([weights >= (1 - share) * problem.base], divergence=share)

    result = gw.reweight([0, 1, 10, 12], Contamination(radius=0.5), hold=[0, 0, 1, 1])
    assert result.weights == pytest.approx([0.125, 0.375, 0.125, 0.375], abs=1e-6)


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
@pytest.mark.parametrize("rule", [gw.KL(radius=0.2), gw.CVaR(ess=0.5), gw.Huber(1)], ids=repr)
def test_groups_are_solved_on_their_means(rule, solver):
    losses, base, groups = problem(2)
    base[groups == 1] = 0
    totals = np.delete(masses(base, groups), 1)
    means = np.delete(masses(base * losses, groups), 1) / totals
    expected = gw.reweight(means, rule, base_weights=totals)
    result = gw.reweight(losses, rule, base_weights=base, groups=groups, solver=solver)
    ratios = np.insert(expected.weights / totals, 1, 0)
    assert result.weights == pytest.approx(base * ratios[groups], abs=1e-5)
    assert (result.risk, result.ess) == pytest.approx((expected.risk, expected.ess), rel=1e-4)


def test_groups_in_curves_batches_and_expressions():
    losses, columns = [0, 2, 4, 8, 1, 3], pd.DataFrame({"a": [*"xxyyzz"], "b": [0, 0, 1, 1, 1, 2]})
    rule = gw.KL(radius=np.inf)
    curve = gw.risk_curve(losses, rule, groups=columns, n_points=4, return_weights=True)
    assert curve.weights[-1].tolist() == [0, 0, 0.5, 0.5, 0, 0]
    assert curve.weights @ losses == pytest.approx(curve.risk)
    assert gw.reweight_many([losses], rule, groups=columns)[0].risk == 6
    assert gw.worst_case_expression(losses, rule, groups=columns).value == pytest.approx(6, 1e-3)


def test_groups_shift_within_each_stratum():
    options = {"groups": [*"aabab"], "hold": [0, 0, 0, 1, 1]}
    result = gw.reweight([0, 4, 1, 3, 5], gw.ChiSquare(radius=np.inf), **options)
    assert result.weights == pytest.approx([0.3, 0.3, 0, 0, 0.4])


@pytest.mark.parametrize(
    ("rule", "options", "message"),
    [
        (gw.Huber(), {"hold": [0, 0, 1]}, "cannot hold"),
        (gw.KL(), {"hold": [0, 1]}, "hold has 2 labels for 3"),
        (gw.Wasserstein(), {"groups": [0, 0, 1], "graph": np.ones((3, 3))}, "takes no groups"),
        (
            gw.KL(),
            {"groups": pd.Series([0, 0, 1], [0, 2, 1])},
            "another order, first at position 1",
        ),
    ],
)
def test_bad_input_is_named(rule, options, message):
    with pytest.raises(ValueError, match=message):
        gw.reweight(pd.Series([0, 1, 2]), rule, **options)


def test_a_result_keeps_its_rule_when_the_callers_changes():
    rule = gw.KL(radius=0.1)
    result = gw.reweight([0, 1], rule)
    rule.set_params(radius=5)
    assert result.rule == gw.KL(radius=0.1)
