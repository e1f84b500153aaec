import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression

import gwsolve as gw
from gwsolve.estimators.task import coordinates
from gwsolve.linear.basis import Basis


def words(rng):
    odds = 1 / np.arange(5, 805)
    counts = rng.multinomial(40, odds / odds.sum(), 2000)
    return TfidfTransformer().fit_transform(counts), counts[:, :40] @ rng.normal(size=40)


def levels(rng):
    codes, number = rng.integers(0, 300, 2000), rng.normal(size=2000)
    X = sparse.csr_array(np.column_stack([number, np.eye(300)[codes]]))
    return X, 2 * number + rng.normal(0, 0.5, 300)[codes]


@pytest.mark.parametrize("is_dense", [False, True])
@pytest.mark.parametrize("draw", [words, levels])
def test_rare_columns_do_no_worse_than_logistic_regression(draw, is_dense):
    rng = np.random.default_rng(0)
    X, score = draw(rng)
    X, y = X.toarray() if is_dense else X, score + rng.logistic(size=2000) > np.median(score)
    ours, plain = (
        model.fit(X[:500], y[:500]).score(X[500:], y[500:])
        for model in (gw.DROClassifier(), LogisticRegression())
    )
    assert ours >= plain - 0.01


def test_a_rare_column_in_small_units_still_counts():
    rng = np.random.default_rng(0)
    amount, dummy = (rng.random(400) < 0.3) * rng.uniform(1, 2, 400), rng.random(400) < 0.1
    X = np.column_stack([1e-6 * amount, dummy])
    assert gw.DROClassifier().fit(X, amount > 0).score(X, amount > 0) == 1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_rare_dummy_does_not_rule_the_graph(form):
    X = np.column_stack([np.random.default_rng(0).normal(size=1000), np.arange(1000) == 0])
    number, dummy = np.ptp(sparse.csr_array(coordinates(form(X))).toarray(), axis=0)
    assert dummy < number / 4


def test_empty_columns_cost_no_parameters():
    X = sparse.csr_array((np.ones(3), ([0, 1, 2], [5, 70, 9000])), shape=(4, 2**18))
    basis, parameters = Basis(X, np.full(4, 0.25)), np.arange(4.0)[:, None]
    slopes, intercepts = basis.coefficients(parameters)
    assert X @ slopes.T + intercepts == pytest.approx(basis.scores(parameters))
