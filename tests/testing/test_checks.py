from dataclasses import replace

import numpy as np
import pytest

import gwsolve as gw
from gwsolve.numerics import location
from gwsolve.testing import check_against_cvxpy, check_rule
from gwsolve.testing.divergence import measure_divergence


def broken(damage):
    class Broken(gw.KL):
        def solve(self, problem):
            solution = super().solve(problem)
            return replace(solution, weights=damage(solution.weights, problem))

    return Broken(radius=0.2)


def favour(weights, factors):
    return weights * factors / (weights * factors).sum()


@pytest.mark.parametrize(
    ("damage", "claim"),
    [
        (lambda p, _: 1.01 * p, "sum to 1"),
        (lambda p, problem: favour(p, 1 + np.tanh(problem.losses) / 2), "adding a constant"),
        (
            lambda p, problem: favour(p, 2 + np.tanh(problem.losses - problem.losses.max())),
            "scaling",
        ),
        (lambda p, problem: favour(problem.base, problem.base / p), "risk lies between|convex"),
        (lambda p, problem: favour(p, 1 + np.arange(p.size) / 100), "constant losses"),
    ],
)
def test_a_broken_rule_is_caught(damage, claim):
    with pytest.raises(AssertionError, match=claim):
        check_rule(broken(damage))


def test_weights_that_are_not_the_maximiser_are_caught():
    rule = broken(lambda p, problem: favour(p, p / problem.base))
    with pytest.raises(AssertionError, match=r"gradient|within the radius"):
        check_rule(rule)
    with pytest.raises(AssertionError, match=r"cvxpy's|within the radius"):
        check_against_cvxpy(rule)


def test_an_objective_whose_gradient_is_not_the_weights_is_caught():
    class Doubled(gw.KL):
        def objective(self, risk, solution):
            return 2 * risk

    with pytest.raises(AssertionError, match="gradient"):
        check_rule(Doubled(radius=0.2))


def overspending(ball, factor, **params):
    class Overspending(ball):
        def solve(self, problem):
            honest = ball(radius=self.radius, **params).solve(problem)
            wider = ball(radius=factor * self.radius, **params).solve(problem)
            return replace(wider, divergence=min(wider.divergence, honest.divergence))

    return Overspending(radius=0.01, **params)


@pytest.mark.parametrize(
    "rule",
    [
        overspending(gw.KL, 50),
        overspending(gw.ChiSquare, 1.02),
        overspending(gw.TotalVariation, 1.02),
        overspending(gw.Wasserstein, 1.02),
        overspending(gw.GeometricWasserstein, 1.05),
    ],
    ids=lambda rule: type(rule).__base__.__name__,
)
def test_a_rule_that_hides_what_it_spends_is_caught(rule):
    with pytest.raises(AssertionError, match="within the radius"):
        check_rule(rule)


def test_a_rule_that_spends_less_than_it_says_is_caught():
    class Timid(gw.KL):
        def solve(self, problem):
            return replace(gw.KL(radius=self.radius / 2).solve(problem), divergence=self.radius)

    with pytest.raises(AssertionError, match="that of the weights"):
        check_rule(Timid(radius=0.1))


def test_weights_outside_a_set_without_a_divergence_are_caught():
    class Greedy(gw.CVaR):
        def solve(self, problem):
            return gw.CVaR(self.alpha / 2).solve(problem)

    with pytest.raises(AssertionError, match="meet the constraints"):
        check_against_cvxpy(Greedy(0.5))


def test_a_divergence_that_cannot_be_measured_is_not_passed_in_silence():
    class Formless(gw.KL):
        conic = gw.Rule.conic

    with pytest.warns(UserWarning, match="trusted"):
        check_rule(Formless(radius=0.1), max_examples=2)


def test_a_rule_that_counts_a_weightless_sample_is_caught():
    class Counting(gw.KL):
        def solve(self, problem):
            return gw.KL(radius=self.radius / problem.base.size).solve(problem)

    with pytest.raises(AssertionError, match="next to no base weight"):
        check_rule(Counting(radius=1))


@pytest.mark.parametrize(
    ("rule", "name", "faulty"),
    [
        (
            gw.MedianOfMeans(1),
            "block_means",
            lambda values, mass, block, count: np.bincount(block, values * mass),
        ),
        (gw.Huber(0.3), "huber_weights", lambda values, mass, centre, reach: mass),
    ],
)
def test_cvxpy_shares_no_weighing_with_a_robust_rule(monkeypatch, rule, name, faulty):
    monkeypatch.setattr(location, name, faulty)
    with pytest.raises(AssertionError, match="cvxpy's"):
        check_against_cvxpy(rule, max_examples=40)


@pytest.mark.parametrize(
    ("damage", "claim"),
    [
        (lambda p, _: p + np.eye(1, p.size)[0] - np.eye(1, p.size, 1)[0], "not negative"),
        (lambda p, _: favour(p, np.random.default_rng().random(p.size)), "the same input"),
        (lambda p, problem: favour(p, (p / problem.base) ** (np.arange(p.size) / 9)), "permuting"),
    ],
)
def test_the_remaining_checks_can_fail(damage, claim):
    with pytest.raises(AssertionError, match=claim):
        check_rule(broken(damage))


def test_an_objective_that_falls_with_the_radius_is_caught():
    class Shrinking(gw.KL):
        def solve(self, problem):
            return gw.KL(radius=self.radius and 0.01 / self.radius).solve(problem)

    with pytest.raises(AssertionError, match="grows with the radius"):
        check_rule(Shrinking(radius=0.1))


@pytest.mark.parametrize("power", [0.1, 0.3, 0, -1])
def test_a_divergence_that_is_steep_at_a_zero_weight_is_measured_exactly(power):
    rule, problem = gw.CressieRead(power), gw.Problem(np.array([0.0, 1.0]), np.full(2, 0.5))
    expected = (1 - 2 ** (power - 1)) / (power * (1 - power)) if power > 0 else np.inf
    assert measure_divergence(rule, problem, np.array([0.0, 1.0])).value == pytest.approx(expected)
