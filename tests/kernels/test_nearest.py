import numpy as np
import pytest
from scipy import sparse

from gwsolve.kernels.nearest import rank_columns, subtract_products


@pytest.mark.parametrize("width", [1, 5, 32, 33, 200])
@pytest.mark.parametrize("skipped", [0, 3])
def test_columns_are_ranked_as_by_a_sort(width, skipped):
    tile = np.random.default_rng(0).normal(size=(20, width)).astype(np.float32)
    expected = np.argsort(tile, axis=1)[:, skipped:]
    ranked = np.empty(expected.shape, np.uint16)
    rank_columns(tile, min(skipped, width), ranked)
    assert np.array_equal(ranked, expected)


def test_sparse_products_survive_columns_that_share_a_bucket():
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(30, 8)) * (rng.random((30, 8)) < 0.3)
    rows, visitors = sparse.csr_array(dense), rng.permutation(30)[:12]
    tile = np.ones((12, 9), np.float32)
    subtract_products(tile, visitors, 20, (rows.indptr, rows.indices * 4096, rows.data))
    assert tile == pytest.approx(1 - 2 * dense[visitors] @ dense[20:29].T, abs=1e-5)
