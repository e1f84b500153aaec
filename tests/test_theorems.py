"""The theorems, as properties of generated problems."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gwsolve as gw
from gwsolve import GeometricWasserstein as Geometric
from gwsolve.testing.strategies import examples
from tests.problems import l1


def solve(example, rule, tol=1e-5):
    options = {"graph": example.graph, "base_weights": example.base_weights}
    return gw.reweight(example.losses, rule, tol=tol, **options)


def base_of(example):
    return solve(example, gw.KL(radius=0)).weights


@given(examples(), st.floats(0.3, 30), st.sampled_from([0, 0.3]))
def test_the_penalty_form_solves_the_radius_form(example, penalty, entropy):
    charged = solve(example, Geometric(penalty=penalty, entropy=entropy))
    ball = solve(example, Geometric(radius=charged.divergence, entropy=entropy))
    assert l1(ball.weights, charged.weights) < 1e-4


@given(examples())
def test_a_short_exact_step_is_the_flow_to_second_order(example):
    step = solve(example, Geometric(penalty=1 / 2e-4), 1e-9).weights
    flow = solve(example, gw.GradientFlow(time=1e-4), 1e-9).weights
    assert l1(step, flow) <= 0.01 * l1(flow, base_of(example)) + 1e-12


@given(examples(), st.floats(0.01, 3))
def test_the_flow_never_beats_the_exact_worst_case_at_its_radius(example, time):
    flow = solve(example, gw.GradientFlow(time=time))
    distance = gw.geometric_distance(base_of(example), flow.weights, example.graph, tol=1e-4)
    assert flow.risk <= solve(example, Geometric(radius=distance**2)).risk + 1e-3


@given(examples(connected=True), st.floats(0.5, 3))
def test_a_vanishing_penalty_gives_kl(example, entropy):
    weights = solve(example, Geometric(penalty=1e-7, entropy=entropy), 1e-4).weights
    assert l1(weights, solve(example, gw.KL(penalty=entropy)).weights) < 2e-4


@given(examples(), st.floats(0.3, 30))
def test_the_squared_distance_to_a_worst_case_is_its_divergence(example, penalty):
    worst = solve(example, Geometric(penalty=penalty), 1e-6)
    distance = gw.geometric_distance(base_of(example), worst.weights, example.graph)
    assert distance**2 == pytest.approx(worst.divergence, rel=2e-3, abs=1e-12)


@given(examples(), st.floats(0.1, 0.99))
def test_steps_within_the_limit_keep_weights_positive(example, share):
    rises = np.maximum(example.losses - example.losses[:, None], 0)
    step = share / max((example.graph.to_scipy().toarray() * rises).sum(axis=1).max(), 1e-3)
    assert solve(example, gw.GradientFlow(time=5 * step, step=step)).weights.min() > 0
