import numpy as np
import pandas as pd
import pytest

from gwsolve.tables import encode_features
from gwsolve.tables.features import MAX_LEVELS


@pytest.mark.parametrize(
    "column",
    [
        [1, 3],
        [1e-300, 3e-300],
        [1e300, 3e300],
        pd.array([1, 3], dtype="Int64"),
        pd.to_datetime(["2020-01-01", "2021-01-01"], utc=True),
        pd.to_datetime(["2020-01-01", "2021-01-01"]).date,
        pd.to_timedelta([1, 3], "D"),
    ],
)
def test_ordered_columns_are_standardised(column):
    assert encode_features(pd.DataFrame({"x": column})).ravel() == pytest.approx([-1, 1])


def test_a_gap_takes_the_median_and_is_flagged():
    encoded = encode_features(pd.DataFrame({"x": [0, 1, 5, None], "empty": np.nan, "same": 0.1}))
    assert encoded[3, 0] == encoded[1, 0]
    assert encoded[:, 1:].ravel().tolist() == [0, 0, 0, 1]


def test_rare_levels_share_a_coordinate():
    encoded = encode_features(pd.DataFrame({"x": [f"level {i}" for i in range(100)] + [None] * 5}))
    assert encoded.sum(axis=0).tolist() == [5] + [1] * (MAX_LEVELS - 1) + [101 - MAX_LEVELS]
