import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gwsolve as gw
from gwsolve.expected import CodedTable, Folds, NeighbourMeans, capped, expected_losses
from gwsolve.graph.averaging import Smoother

SIZE = 2000
RNG = np.random.default_rng(0)
KIND = RNG.integers(40, size=SIZE)
POINTS = np.column_stack([KIND + RNG.random(SIZE), RNG.random(SIZE)])
TRUTH, BASE = np.where(KIND < 10, 3.0, 1.0), np.full(SIZE, 1 / SIZE)
WIDE = sparse.hstack(
    [sparse.random_array((SIZE, 400), density=0.01, random_state=RNG), np.eye(40)[KIND]],
    format="csr",
)
FOLDS = Folds.deal(SIZE, np.random.default_rng(1), 5)
SOURCES = {
    "numbers": lambda: {"table": CodedTable.of(pd.DataFrame(POINTS))},
    "levels": lambda: {"table": CodedTable.of(pd.DataFrame({"kind": KIND.astype(str)}))},
    "sparse": lambda: {"table": CodedTable.of(sparse.csr_array(WIDE))},
    "graph": lambda: {"neighbours": NeighbourMeans(Smoother(gw.knn_graph(POINTS), BASE, 1), FOLDS)},
    "groups": lambda: {"groups": KIND},
}


def estimate(losses, source, **options):
    return expected_losses(losses, BASE, FOLDS, **SOURCES[source](), **options)


@pytest.mark.parametrize("source", SOURCES)
def test_it_is_much_nearer_to_the_truth_than_the_losses_are(source):
    losses = TRUTH * np.random.default_rng(2).exponential(size=SIZE)
    assert np.mean((estimate(losses, source) - TRUTH) ** 2) < 0.1 * np.mean((losses - TRUTH) ** 2)


@pytest.mark.parametrize("source", SOURCES)
def test_on_noise_it_knows_nothing_of_a_rows_own_loss(source):
    losses = np.random.default_rng(3).exponential(size=SIZE)
    assert abs(np.corrcoef(estimate(losses, source), losses)[0, 1]) < 4 / np.sqrt(SIZE)


def test_it_finds_two_columns_that_matter_only_together():
    rng = np.random.default_rng(5)
    X = rng.normal(size=(SIZE, 60))
    truth = np.tanh(X[:, 7]) * np.tanh(X[:, 40])
    folds, table = Folds.deal(SIZE, rng, 5), CodedTable.of(pd.DataFrame(X))
    found = expected_losses(truth + rng.normal(size=SIZE), BASE, folds, table=table)
    assert np.corrcoef(found, truth)[0, 1] > 0.8


def test_strata_keep_their_own_means():
    losses = TRUTH + np.random.default_rng(4).normal(0, 0.1, SIZE)
    assert estimate(losses, "numbers", strata=1 * (KIND < 10)) == pytest.approx(TRUTH, abs=0.1)


def test_the_cap_spares_rare_errors_and_both_signs():
    for losses in ([0.0] * 999 + [1.0], [0.0] * 998 + [-1.0, 1.0]):
        assert capped(np.array(losses)).tolist() == losses
    assert capped(np.append(np.arange(999.0), 1e9)).max() < 999
