import dataclasses

import numpy as np
import pandas as pd
import pytest

import gwsolve as gw
from tests.problems import EDGE, cloud

BALLS = [gw.KL, gw.ChiSquare, gw.TotalVariation, gw.Wasserstein, gw.GeometricWasserstein]


@pytest.mark.parametrize(
    "losses",
    [
        [0, 1],
        (False, True),
        np.array([0, 1], np.uint8),
        np.array([0, 1], np.float16),
        np.array([0.0, 9, 1])[::2],
        pd.Series([0, 1], index=[7, 3]),
        pd.Series([0, 1], dtype="Int64"),
    ],
)
def test_any_real_vector_works(losses):
    result = gw.reweight(losses, gw.ChiSquare(radius=0.25))
    assert result.weights.dtype == np.float64
    assert result.sample_weight == pytest.approx([0.5, 1.5])


@pytest.mark.parametrize("ball", BALLS)
def test_an_absent_sample_gets_nothing(ball):
    result = gw.reweight(
        [1, 2, 1e9], ball(radius=1e9), graph=np.ones((3, 3)), base_weights=[1, 1, 0]
    )
    assert (result.risk, result.weights[2]) == (2, 0)


def test_no_mass_passes_through_an_absent_sample():
    rule = gw.GeometricWasserstein(radius=9)
    result = gw.reweight([0, 1, 2], rule, graph=np.eye(3, k=1), base_weights=[1, 0, 1])
    assert result.weights.tolist() == [0.5, 0, 0.5]


@pytest.mark.parametrize("rule", [*BALLS, gw.CVaR, gw.GradientFlow, gw.Huber, gw.MedianOfMeans])
def test_one_sample(rule):
    assert gw.reweight([3.0], rule(), graph=[[0]]).weights.tolist() == [1]


def test_inputs_are_untouched_and_the_result_is_frozen():
    graph, losses = cloud(30)
    base, before = np.full(30, 2.0), losses.copy()
    result = gw.reweight(losses, gw.GeometricWasserstein(), graph=graph, base_weights=base)
    assert np.array_equal(losses, before)
    assert (base == 2).all()
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.risk = 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"losses": [1, np.nan, 3]}, "position 1"),
        ({"losses": [np.inf, 1]}, "position 0"),
        ({"losses": [1, None]}, r"losses\[1\] is None"),
        ({"losses": np.ma.array([1, 2], mask=[0, 1])}, "position 1"),
        ({"losses": ["1", "2"]}, "real numbers"),
        ({"losses": [1j, 2]}, "real numbers"),
        ({"losses": []}, "empty"),
        ({"losses": [[1], [2]]}, "1-D"),
        ({"losses": [-1e308, 1e308]}, "divide them"),
        ({"base_weights": [1, -1]}, r"base_weights\[1\]"),
        ({"base_weights": [0, 0]}, "all zero"),
        ({"base_weights": [1]}, "1 values for 2 samples"),
        ({"graph": None}, "needs a graph"),
        ({"graph": np.ones((3, 3))}, "3 nodes but there are 2"),
        ({"rule": gw.KL}, "rule instance"),
        ({"tol": 0}, "tol"),
        ({"solver": "fast"}, "solver"),
        ({"device": "tpu"}, "device"),
    ],
)
def test_bad_input_is_named(changes, message):
    arguments = {"losses": [0, 1], "rule": gw.GeometricWasserstein(), "graph": EDGE} | changes
    with pytest.raises((ValueError, TypeError), match=message):
        gw.reweight(**arguments)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_many_rows_are_as_one_at_a_time(n_jobs):
    graph, losses = cloud(50)
    rows = [np.roll(losses, shift) for shift in range(5)]
    results = gw.reweight_many(rows, gw.GeometricWasserstein(), graph=graph, n_jobs=n_jobs)
    for row, result in zip(rows, results, strict=True):
        expected = gw.reweight(row, gw.GeometricWasserstein(), graph=graph)
        assert np.array_equal(result.weights, expected.weights)


@pytest.mark.parametrize(
    "rule",
    [
        gw.KL(radius=0.1),
        gw.KL(radius=np.inf),
        gw.KL(penalty=0),
        gw.ChiSquare(penalty=2),
        gw.ChiSquare(penalty=np.inf),
        gw.CressieRead(3, radius=0),
        gw.CVaR(0.3),
        gw.TotalVariation(penalty=0.5),
        gw.Spectral.extremile(2.5),
        gw.Spectral.mean_cvar(0.1),
    ],
    ids=repr,
)
@pytest.mark.parametrize("size", [1, 7, 200])
def test_a_short_plain_call_gives_what_the_checked_one_does(rule, size):
    losses = np.random.default_rng(0).normal(size=2 * size).round(1)[::2]
    plain, checked = (gw.reweight(losses, rule, base_weights=b) for b in (None, np.ones(size)))
    assert plain.rule == rule
    assert plain.rule is not rule
    for name in ("weights", "risk", "objective", "divergence", "penalty", "ess", "threshold"):
        assert getattr(plain, name) == pytest.approx(getattr(checked, name), abs=1e-13)


def test_a_short_plain_call_is_still_checked():
    rule = gw.CVaR(0.5)
    for losses in ([0, np.nan], [np.inf, 1], [-np.inf], [-1e308, 1e308], [], [[1.0]]):
        with pytest.raises(ValueError, match="losses"):
            gw.reweight(losses, rule)
        with pytest.raises(ValueError, match="losses"):
            gw.reweight(losses, gw.Spectral.exponential())
    assert gw.reweight([0, 1], rule).risk == 1
    rule.alpha = 1
    assert gw.reweight([0, 1], rule).risk == 0.5
    rule.alpha = 2
    with pytest.raises(ValueError, match="alpha must be in"):
        gw.reweight([0, 1], rule)
