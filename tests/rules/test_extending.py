"""What a user's own rule inherits."""

import pickle
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

import gwsolve as gw
from gwsolve.testing import check_rule

LOSSES = np.random.default_rng(0).normal(size=12)


class Defined(gw.Ball):
    """χ², by its definition alone."""

    def conic(self, weights, problem, slices):
        return gw.ChiSquare().conic(weights, problem, slices)


class Delegating(Defined):
    def solve(self, problem):
        return self.solve_conic(problem)


class Weighted(gw.KL):
    costs: object = None


@pytest.mark.parametrize("kind", [Defined, Delegating])
@pytest.mark.parametrize(
    "strength",
    [{"radius": 0}, {"radius": 0.4}, {"radius": np.inf}, {"penalty": np.inf}, {"ess": 0.6}],
    ids=str,
)
def test_a_definition_is_enough(kind, strength):
    for hold in (None, np.arange(12) % 2):
        ours, known = (gw.reweight(LOSSES, k(**strength), hold=hold) for k in (kind, gw.ChiSquare))
        assert ours.weights == pytest.approx(known.weights, abs=1e-4)
        assert ours.objective == pytest.approx(known.objective, abs=1e-4)


def test_a_definition_passes_the_checks_and_draws_a_curve():
    check_rule(Defined(radius=0.2), max_examples=3)
    ours, known = (
        gw.risk_curve(LOSSES, k(), n_points=3, min_ess=0.5) for k in (Defined, gw.ChiSquare)
    )
    assert ours.risk == pytest.approx(known.risk, abs=1e-4)


def test_a_rule_with_no_method_is_refused():
    class Blank(gw.Ball):
        pass

    with pytest.raises(TypeError, match="write its solve or its conic"):
        Blank(radius=1)


@pytest.mark.parametrize("kind", [np.array, np.ndarray.tolist, pd.DataFrame, sparse.csr_array])
def test_array_parameters_print_compare_and_hash(kind):
    rule, same, other = (Weighted(kind(np.eye(3) * k), radius=1) for k in (1, 1.0, 2))
    assert rule == same == clone(rule) == pickle.loads(pickle.dumps(rule))
    assert other != rule != Weighted(radius=1)
    assert {rule: 1, other: 2}[same] == 1
    assert repr(rule).startswith("Weighted(radius=1, costs=")
    assert "\n" not in repr(rule)


@pytest.mark.parametrize("strength", [{"radius": 0.1}, {"ess": 0.5}], ids=str)
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda p: 2 * p, "sum to 2"),
        (lambda p: p + np.eye(12)[0] - np.eye(12)[3], "not negative.*position 3"),
        (lambda p: p * np.nan, "NaN"),
    ],
)
def test_weights_must_be_a_distribution(strength, damage, message):
    class Broken(gw.KL):
        def solve(self, problem):
            return replace(found := super().solve(problem), weights=damage(found.weights))

    with pytest.raises(ValueError, match=message):
        gw.reweight(LOSSES, Broken(**strength))


@pytest.mark.parametrize("kind", [gw.KL, gw.CressieRead, gw.TotalVariation, gw.CVaR])
def test_an_overridden_solve_is_honoured_under_ess(kind):
    class Clipped(kind):
        def solve(self, problem):
            return super().solve(replace(problem, losses=problem.losses.clip(max=0.2)))

    ours, known = (
        gw.reweight(LOSSES, Clipped(ess=0.6)),
        gw.reweight(LOSSES.clip(max=0.2), kind(ess=0.6)),
    )
    assert ours.weights == pytest.approx(known.weights, abs=1e-7)


def test_an_overridden_definition_loses_the_old_dual_and_proof():
    class Capped(gw.KL):
        solve = gw.Rule.solve

        def conic(self, weights, problem, slices):
            return super().conic(weights, problem, slices)._replace(constraints=[weights <= 0.1])

    model = cp.Problem(cp.Minimize(gw.worst_case_expression(LOSSES, Capped(radius=5))))
    model.solve()
    assert model.solution.opt_val == pytest.approx(np.sort(LOSSES)[2:].mean(), abs=1e-6)
    with pytest.raises(ValueError, match="no proof"):
        gw.reweight(LOSSES, Capped(radius=5), certify=True)
