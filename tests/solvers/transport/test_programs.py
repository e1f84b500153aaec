"""Both transport rules through every entry point, and their proofs."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest

import gwsolve as gw
from gwsolve import Sinkhorn, Wasserstein
from gwsolve.samples import Samples
from gwsolve.testing import check_against_cvxpy, check_rule
from tests.solvers.transport.models import instance

STRENGTHS = [{"radius": 0.05}, {"radius": 0}, {"radius": np.inf}, {"penalty": 0.6}]
RULES = [kind(**strength) for kind in (Wasserstein, Sinkhorn) for strength in STRENGTHS]
CASES = [("dense", 1), ("sparse", 0), ("tree", 6)]


@pytest.mark.parametrize("rule", RULES, ids=repr)
@pytest.mark.parametrize(("kind", "seed"), CASES)
def test_cvxpy_agrees(rule, kind, seed):
    case = instance(kind, seed, 12)
    fast, conic = case.solve(rule), case.solve(rule, solver="cvxpy", certify=True)
    assert (conic.objective, *conic.bounds) == pytest.approx((fast.objective,) * 3, abs=1e-5)
    assert conic.plan.sum(axis=0) == pytest.approx(conic.weights, abs=1e-6)
    losses = cp.Variable(12)
    given = {"cost": case.cost, "base_weights": case.base, "hold": case.hold}
    worst = gw.worst_case_expression(losses, rule, **given)
    model = cp.Problem(cp.Minimize(worst), [losses == case.losses])
    model.solve(cp.CLARABEL)
    assert model.solution.opt_val == pytest.approx(fast.objective, abs=1e-5)


@pytest.mark.parametrize("rule", [Sinkhorn(radius=0.1), Sinkhorn(penalty=1), Sinkhorn()], ids=repr)
def test_sinkhorn_keeps_its_properties(rule):
    check_rule(rule, max_examples=10)
    check_against_cvxpy(rule, max_examples=4)


@pytest.mark.parametrize("rule", [Wasserstein(), Sinkhorn(epsilon=0.3)], ids=repr)
def test_a_curve_passes_through_the_solutions(rule):
    case = instance("dense", 1, 40)
    given = {"cost": case.cost, "base_weights": case.base, "hold": case.hold}
    curve = gw.risk_curve(case.losses, rule, n_points=4, min_ess=0.4, **given)
    risks = [case.solve(rule.with_params(radius=radius)).risk for radius in curve.strength]
    assert curve.risk == pytest.approx(risks)
    assert (curve.strength[0], curve.ess[-1]) == (0, pytest.approx(0.4))


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_a_graph_is_the_cost_of_its_edges(rule):
    rng = np.random.default_rng(0)
    links = np.triu(rng.uniform(0.5, 3, (30, 30)) * (rng.random((30, 30)) < 0.2), 1)
    with np.errstate(divide="ignore"):
        cost = 1 / (links + links.T + np.diag(np.full(30, np.inf)))
    losses, hold = rng.normal(size=30), rng.integers(2, size=30)
    on_graph = gw.reweight(losses, rule, graph=links, hold=hold, certify=True)
    truth = gw.reweight(losses, rule, cost=cost, hold=hold).objective
    assert (on_graph.objective, *on_graph.bounds) == pytest.approx((truth,) * 3, abs=1e-9)
    assert on_graph.plan is None


@pytest.mark.parametrize("kind", [Wasserstein, Sinkhorn])
@pytest.mark.parametrize("factor", [0.3, 3])
def test_the_bounds_hold_for_a_wrong_solution(kind, factor):
    case, rule = instance("dense", 5, 40), kind(radius=0.05)
    problem = Samples.of(40, rule, None, case.base, cost=case.cost).problem(case.losses)
    wrong = kind(radius=0.05 * factor).solve(problem)
    lower, upper = rule.bounds(problem, replace(wrong, weights=case.base))
    assert lower + 1e-4 < case.solve(rule).objective < upper - 1e-4


@pytest.mark.parametrize("kind", [Wasserstein, Sinkhorn])
@pytest.mark.parametrize("name", ["dense", "tree"])
def test_each_row_of_a_batch_is_solved_with_its_own_base_and_radius(kind, name):
    case, rng = instance(name, 1, 70), np.random.default_rng(0)
    losses, bases, radii = rng.normal(size=(3, 70)), rng.integers(3, size=(3, 70)), [0, 0.01, 0.3]
    given = {"cost": case.cost, "hold": case.hold}
    batch = gw.reweight_many(losses, kind(radius=1), base_weights=bases, strength=radii, **given)
    for result, row, base, radius in zip(batch, losses, bases, radii, strict=True):
        alone = gw.reweight(row, kind(radius=radius), base_weights=base, **given)
        assert result.weights == pytest.approx(alone.weights)
        assert abs(result.plan - alone.plan).max() < 1e-12


@pytest.mark.parametrize("rule", [Wasserstein(), Sinkhorn(radius=0.1)], ids=repr)
def test_a_start_changes_no_answer_to_or_from_these_rules(rule):
    case = instance("dense", 5, 40)
    cold = case.solve(rule)
    for start in (cold, gw.reweight(-case.losses, gw.KL())):
        assert case.solve(rule, start=start).weights == pytest.approx(cold.weights)
    other = {"rule": gw.GeometricWasserstein(), "graph": np.eye(40, k=1)}
    begun, alone = (gw.reweight(case.losses, start=start, **other) for start in (cold, None))
    assert np.abs(begun.weights - alone.weights).sum() < 2e-3


@pytest.mark.parametrize("kind", [Wasserstein, Sinkhorn])
def test_a_radius_may_be_a_parameter(kind):
    case, radius, shift = instance("dense", 3, 12), cp.Parameter(nonneg=True), cp.Variable()
    worst = gw.worst_case_expression(
        cp.abs(case.losses - shift), kind(radius=radius), cost=case.cost
    )
    model = cp.Problem(cp.Minimize(worst))
    for radius.value in (0.02, 0.2):
        model.solve(cp.CLARABEL)
        there = gw.reweight(
            abs(case.losses - shift.value), kind(radius=radius.value), cost=case.cost
        )
        assert model.solution.opt_val == pytest.approx(there.objective, abs=1e-5)


def test_sinkhorn_is_trained_against_as_a_worst_case():
    assert (Sinkhorn().trains_by_descent, Sinkhorn().discounts_outliers) == (True, False)


def test_cvxpy_takes_no_tiny_ball_for_a_slack_one():
    case, rule = instance("products", 560, 15), Sinkhorn(radius=1.2e-6, epsilon=0.4)
    assert case.solve(rule, solver="cvxpy").risk == pytest.approx(case.solve(rule).risk, abs=1e-5)
