import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

from gwsolve.robust import RobustWeightedClassifier as Classifier
from gwsolve.robust import RobustWeightedKMeans as Clusterer
from gwsolve.robust import RobustWeightedRegressor as Regressor
from validation.contamination import KINDS, classification, clusters, regression

CASES = [
    pytest.param(model.set_params(weighting=w, random_state=0), data, id=f"{model} {w}")
    for w in ("huber", "mom")
    for model, data in (
        (Regressor(), regression(0, 600, 0.1, KINDS[0])),
        (Classifier(), classification(0, 600, 0.1, True)),
        (Clusterer(4), clusters(0, 600, 0.1, True)),
    )
]


def fitted(model):
    return model.cluster_centers_ if isinstance(model, Clusterer) else model.coef_


@pytest.mark.parametrize(("model", "data"), CASES)
def test_whole_weights_are_repeated_rows(model, data):
    counts = np.random.default_rng(0).integers(0, 4, 600)
    weighted = clone(model).fit(data.X, data.y, sample_weight=counts)
    repeated = clone(model).fit(data.X.repeat(counts, axis=0), data.y.repeat(counts))
    assert fitted(weighted) == pytest.approx(fitted(repeated))
    assert not weighted.weights_[counts == 0].any()
    assert not weighted.inlier_mask_[counts == 0].any()
    assert getattr(weighted, "inertia_", 0) == pytest.approx(getattr(repeated, "inertia_", 0))


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("model", "data"), CASES)
def test_the_mask_marks_the_outliers(model, data, is_weighted):
    weights = np.random.default_rng(0).lognormal(size=600) if is_weighted else None
    mask = clone(model).fit(data.X, data.y, sample_weight=weights).inlier_mask_
    assert not mask[~data.clean].any()
    assert mask[data.clean].mean() > 0.98


@pytest.mark.parametrize(("model", "data"), CASES)
def test_a_pickle_with_no_mask_gets_it(model, data):
    model = clone(model).fit(data.X, data.y)
    mask = vars(model).pop("inlier_mask_")
    assert np.array_equal(pickle.loads(pickle.dumps(model)).inlier_mask_, mask)


def test_fractional_weights_are_exact_in_the_fit():
    X, y, *_ = regression(0, 300, 0.1, KINDS[0])
    weights = np.random.default_rng(0).lognormal(size=300)
    ours, plain = (m.fit(X, y, weights) for m in (Regressor(c=1e15), LinearRegression()))
    assert ours.coef_ == pytest.approx(plain.coef_)


def test_the_majority_is_by_weight():
    rng = np.random.default_rng(0)
    X, is_heavy = rng.normal(size=(1000, 1)), np.arange(1000) < 350
    y = 2 * X[:, 0] + 30 * ~is_heavy + rng.normal(size=1000)
    model = Regressor(random_state=0).fit(X, y, np.where(is_heavy, 1.0, 0.01))
    assert model.intercept_ == pytest.approx(0, abs=0.2)


def test_bad_weights_are_named():
    with pytest.raises(ValueError, match=r"sample_weight\[1\]"):
        Regressor().fit([[0], [1], [2]], [0, 1, 2], [1, -1, 1])
