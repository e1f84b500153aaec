import numpy as np
import pandas as pd
import pytest

from gwsolve.arguments.groups import as_groups
from tests.test_process import python

BIG = 2**60


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([2, 0, 3, 2], [0, 2, 3]),
        (np.array([-5, -9, 70, -5]), [-9, -5, 70]),
        ([2.5, 1.0, np.nan, 2.5], [1.0, 2.5, None]),
        ([BIG + 1, BIG, np.nan, BIG + 1], [BIG, BIG + 1, None]),
        (pd.Series([BIG + 1, BIG, None, BIG + 1], dtype="Int64"), [BIG, BIG + 1, None]),
        (pd.Series(["b", "a", None, "b"], dtype="category"), ["a", "b", None]),
        (np.array(["b", "a", "c", "b"]), ["a", "b", "c"]),
        (np.ma.masked_equal([2, 1, 9, 2], 9), [1, 2, None]),
        ([1, "1", pd.NA, 1], ["1", 1, None]),
        (
            pd.Series(pd.to_datetime(["2021", "2020", None, "2021"])),
            [pd.Timestamp("2020"), pd.Timestamp("2021"), None],
        ),
        (np.array([[2], [0], [3], [2]]), [0, 2, 3]),
    ],
)
def test_one_column(values, labels):
    groups = as_groups(values, "groups", 4)
    assert groups.codes.tolist() == [1, 0, 2, 1]
    assert groups.labels == labels


COLUMNS = {"town": ["b", "a", "b", "b"], "age": [1, 1, None, 1]}


@pytest.mark.parametrize(
    "values",
    [
        COLUMNS,
        pd.DataFrame(COLUMNS),
        list(COLUMNS.values()),
        [pd.Series(column) for column in COLUMNS.values()],
        list(zip(*COLUMNS.values(), strict=True)),
        pd.DataFrame(COLUMNS).to_numpy(),
    ],
)
def test_several_columns_give_their_combinations(values):
    groups = as_groups(values, "groups", 4)
    assert groups.codes.tolist() == [1, 0, 2, 1]
    assert groups.labels == [("a", 1), ("b", 1), ("b", None)]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([0, 1], "hold has 2 labels for 3 samples"),
        ("sex", "pass the column itself"),
        ([[0], [1, 2], [3]], r"hold\[0\]"),
        (np.zeros((3, 0)), "no columns"),
        (np.zeros((3, 2, 2)), "2-D table"),
    ],
)
def test_bad_labels(values, message):
    with pytest.raises((TypeError, ValueError), match=message):
        as_groups(values, "hold", 3)


def test_numbers_need_no_pandas():
    code = """
import sys, numpy as np
from gwsolve.arguments.groups import as_groups
as_groups(np.eye(3), "groups", 3), as_groups([1, 2, 1], "groups", 3)
print("pandas" in sys.modules)
"""
    assert python(code) == ["False"]
