import numpy as np
import pandas as pd

from gwsolve.tables.screening import unusable_columns


def test_identifiers_and_constants_are_found():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "customerID": rng.integers(10**9, size=50),
            "n": rng.permutation(50) + 1,
            "email": [f"user{i}" for i in range(50)],
            "year": 2020,
            "paid": rng.integers(10**9, size=50),
            "store_id": rng.integers(4, size=50),
        }
    )
    assert set(unusable_columns(frame)) == {"customerID", "n", "email", "year"}
