import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import HuberRegressor, LinearRegression
from sklearn.metrics import adjusted_rand_score

from gwsolve.robust import RobustWeightedKMeans as Clusterer
from gwsolve.robust import RobustWeightedRegressor as Regressor
from gwsolve.robust.detection.octaves import tail_end
from validation import shapes
from validation.outliers.clean_data import CLASSIFICATION, CLUSTERING, REGRESSION, generated, score

CASES = [
    pytest.param(contest, shape, id=f"{contest.metric}: {name}")
    for contest in (REGRESSION, CLASSIFICATION, CLUSTERING)
    for name, shape in contest.shapes.items()
]


@pytest.mark.parametrize(("contest", "shape"), CASES)
def test_robustness_costs_little(contest, shape):
    split = generated(shape, 1500, 20)
    least = score(contest.peer, 0, *split) - contest.allowed
    for weighting in ("huber", "mom"):
        assert score(clone(contest.ours).set_params(weighting=weighting), 0, *split) >= least


def test_multiplicative_noise_gives_hubers_slope():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 10, (5000, 1))
    y = 2 * X[:, 0] * rng.exponential(size=5000)
    assert Regressor(random_state=0).fit(X, y).coef_ >= HuberRegressor().fit(X, y).coef_ - 0.03


@pytest.mark.parametrize("name", ["counts, mostly zero", "lognormal noise", "capped", "ratings"])
def test_gross_targets_are_still_dropped(name):
    (X, y), test = generated(shapes.REGRESSION[name], 2000, 0)
    is_dirty = np.arange(2000) < 200
    clean, dirty = (Regressor(random_state=0).fit(X, t) for t in (y, y + 1000 * is_dirty))
    assert dirty.score(*test) >= clean.score(*test) - 0.02
    assert not dirty.inlier_mask_[is_dirty].any()
    assert dirty.inlier_mask_[~is_dirty].mean() > 0.99


@pytest.mark.parametrize("column", range(3))
def test_a_slipped_decimal_point_in_a_skewed_table(column):
    rng = np.random.default_rng(column)
    X = np.exp(0.7 * rng.normal(size=(5000, 1)) + 0.15 * rng.normal(size=(5000, 3)))
    y = X @ [3, -2, 1] + rng.gamma(2, size=5000)
    slipped, is_dirty = X.copy(), np.arange(5000) < 100
    slipped[is_dirty, column] *= 10
    model = Regressor(random_state=0).fit(slipped, y)
    assert model.inlier_mask_[is_dirty].mean() < 0.1
    assert model.inlier_mask_[~is_dirty].mean() > 0.995
    assert model.score(X, y) > LinearRegression().fit(slipped, y).score(X, y)


@pytest.mark.parametrize("scattered", [0, 100])
@pytest.mark.parametrize("seed", range(8))
def test_far_clusters_of_five_per_cent_are_all_found(seed, scattered):
    rng, y = np.random.default_rng(seed), np.repeat(range(4), [1700, 100, 100, 100])
    X = 20 * np.eye(4)[y] + rng.normal(size=(2000, 4))
    X = np.vstack([X, rng.uniform(-200, 200, (scattered, 4))])
    assert adjusted_rand_score(y, Clusterer(4, random_state=seed).fit(X).labels_[:2000]) == 1


@pytest.mark.parametrize("scattered", [6, 12, 60])
@pytest.mark.parametrize("seed", range(4))
def test_scattered_rows_take_no_centre_from_overlapping_clusters(seed, scattered):
    rng = np.random.default_rng(seed)
    X = 3 * np.eye(3, 2)[np.arange(600) % 3] + rng.normal(size=(600, 2))
    X[:scattered] = rng.uniform(-100, 100, (scattered, 2))
    assert np.abs(Clusterer(3, random_state=0).fit(X).cluster_centers_).max() < 4


def test_a_tail_ends_where_outliers_begin():
    rng = np.random.default_rng(0)
    tail = rng.lognormal(size=5000)
    assert (tail > tail_end(tail, 4.0)).sum() <= 3
    assert 20 < tail_end(np.append(tail, rng.uniform(500, 900, 500)), 4.0) < 500
    assert tail_end(np.abs(np.append(rng.normal(size=5000), rng.normal(0, 30, 500))), 4.5) < 7
