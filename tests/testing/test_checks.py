from dataclasses import replace

import numpy as np
import pytest

import gwsolve as gw
from gwsolve.testing import check_against_cvxpy, check_rule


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
    with pytest.raises(AssertionError, match="gradient"):
        check_rule(rule)
    with pytest.raises(AssertionError, match="cvxpy's"):
        check_against_cvxpy(rule)
