import pandas as pd
import pytest

from gwsolve.tables import read_table


@pytest.fixture
def load(tmp_path):
    """Read the given text as a file."""

    def load(text, **options):
        (tmp_path / "table.csv").write_bytes(text.encode())
        return read_table(tmp_path / "table.csv", **options)

    return load


@pytest.fixture
def feature(load):
    """Read the given cells as the feature column "a", which begins on line 2."""

    def feature(cells, **options):
        text = pd.DataFrame({"a": cells, "b": "x"}).to_csv(index=False)
        return load(text, **options).frame(["a"])["a"]

    return feature
