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
