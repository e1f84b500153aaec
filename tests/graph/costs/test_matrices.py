"""What `cost=` takes, and what it refuses."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gwsolve as gw

RULE = gw.Wasserstein(radius=0.2)


@pytest.mark.parametrize(
    "convert", [np.ndarray.tolist, np.asfortranarray, np.float32, pd.DataFrame, sparse.csc_matrix]
)
def test_every_kind_of_matrix_keeps_its_directions(convert):
    cost = convert(np.array([[0, 1], [4, 0]]))
    risks = [gw.reweight(losses, RULE, cost=cost).risk for losses in ([0, 1], [1, 0])]
    assert risks == pytest.approx([0.7, 0.55])


def test_a_stored_zero_is_free_and_a_missing_entry_is_forbidden():
    cost = sparse.coo_array(([0.0], ([0], [1])), shape=(3, 3))
    assert gw.reweight([0, 1, 2], RULE, cost=cost).weights == pytest.approx([0, 2 / 3, 1 / 3])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"cost": [[0, -1], [1, 0]]}, r"cost\[0, 1\] is -1"),
        ({"cost": sparse.csr_array([[0, 1], [np.nan, 0]])}, r"cost\[1, 0\] is nan"),
        ({"cost": [[0, 1], [1, 1]]}, r"staying is free, but cost\[1, 1\]"),
        ({"cost": np.zeros((2, 3))}, r"shape \(2, 2\).*PointCloud"),
        ({"cost": sparse.csr_array(([1.0], [7], [0, 1, 1]), shape=(2, 2))}, "malformed"),
        ({"cost": gw.PointCloud([0, 1, 2])}, "3 points but there are 2 samples"),
        ({"cost": gw.Graph(np.ones((2, 2)))}, "pass a Graph as graph="),
        ({"graph": gw.PointCloud([0, 1])}, "cost=PointCloud"),
        ({"cost": 1 - np.eye(2), "graph": np.ones((2, 2))}, "got both"),
        ({"cost": 1 - np.eye(2), "groups": [0, 1]}, "takes no groups"),
        ({"cost": pd.DataFrame(1 - np.eye(2), [1, 0], [1, 0])}, "losses and cost have the same"),
        ({"cost": pd.DataFrame(1 - np.eye(2), [0, 1], [1, 0])}, "cost and cost.T have the same"),
    ],
)
def test_bad_costs_are_named(given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gw.reweight(pd.Series([0, 1]), RULE, **given)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0, 1], [np.inf, 0]],), r"X\[1, 0\]"),
        ((np.zeros((2, 2, 2)),), "a row of numbers a sample"),
        ((sparse.eye_array(2),), "dense"),
        (([0, 1], 0), "power"),
        (([0, 1e150],), "rescale"),
    ],
)
def test_bad_clouds_are_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gw.PointCloud(*arguments)
