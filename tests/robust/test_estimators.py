import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_diabetes, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import adjusted_rand_score, recall_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from gwsolve.robust import RobustWeightedClassifier as Classifier
from gwsolve.robust import RobustWeightedKMeans as Clusterer
from gwsolve.robust import RobustWeightedRegressor as Regressor
from validation.contamination import KINDS, classification, clusters, regression

WEIGHTINGS = ["huber", "mom"]
LOSSES = ["log_loss", "log", "hinge", "squared_hinge", "modified_huber"]


@parametrize_with_checks(
    [
        Regressor(),
        Regressor("mom", loss="huber"),
        Classifier(),
        Classifier("mom", loss="hinge", multi_class="ovo"),
        Classifier(multi_class="binary"),
        Clusterer(3),
        Clusterer(3, "mom"),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def outliers_rank_lowest(model, clean):
    return np.quantile(model.weights_[~clean], 0.9) < np.quantile(model.weights_[clean], 0.05)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("share", [0.05, 0.3])
@pytest.mark.parametrize(("weighting", "limit"), [("huber", 1.2), ("mom", 1.6)])
def test_regression_is_nearly_the_clean_fit(weighting, limit, share, kind):
    errors = []
    for seed in range(100, 104):
        X, y, clean, truth = regression(seed, 1500, share, kind)
        ours = Regressor(weighting, random_state=0).fit(X, y)
        fits = (ours, LinearRegression().fit(X[clean], y[clean]))
        errors.append([np.linalg.norm(fit.coef_ - truth) for fit in fits])
        assert outliers_rank_lowest(ours, clean)
    assert np.divide(*np.mean(errors, axis=0)) <= limit


def test_units_and_one_wild_row_change_nothing():
    X, y, _, truth = regression(0, 500, 0, KINDS[0], columns=3)
    X[0], units = 1000, np.array([1e-8, 1, 1e9])
    model = Regressor(random_state=0).fit(X * units + [0, 1e6, 0], 1e12 * y)
    assert model.coef_ * units / 1e12 == pytest.approx(truth, abs=0.12)


def test_skewed_noise_and_rare_dummies_leave_the_slopes_right():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(size=(8000, 2)), rng.random((8000, 2)) < [0.02, 0.001]])
    model = Regressor(random_state=0).fit(X, X @ [1, 2, 20, -50] + rng.exponential(size=8000))
    assert model.coef_ == pytest.approx([1, 2, 20, -50], rel=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_a_dummy_that_the_starting_sample_misses(seed):
    X, _, _, truth = regression(seed, 20_000, 0.1, KINDS[0])
    X[:, 4] = np.arange(20_000) >= 19_996
    y = X @ truth + 40 * X[:, 4] + np.random.default_rng(seed).normal(size=20_000)
    assert Regressor(random_state=0).fit(X, y).coef_[4] == pytest.approx(truth[4] + 40, abs=1.5)


def test_clean_real_data_gets_the_ordinary_score():
    X, y = load_diabetes(return_X_y=True)
    assert Regressor(random_state=0).fit(X, y).score(X, y) > 0.51


@pytest.mark.parametrize("model", [Regressor(), Classifier()], ids=repr)
def test_more_columns_than_rows(model):
    X = np.random.default_rng(0).normal(size=(40, 500))
    assert model.fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) > 0.999


@pytest.mark.parametrize("off", [{"c": 1e15}, {"weighting": "mom", "k": 0}], ids=str)
def test_robustness_can_be_turned_off(off):
    X, y, *_ = regression(0, 300, 0.1, KINDS[2])
    assert Regressor(**off).fit(X, y).coef_ == pytest.approx(LinearRegression().fit(X, y).coef_)
    X, y, *_ = classification(0, 300, 0.1, False)
    ours = Classifier(sgd_args={"alpha": 1 / 300}, **off).fit(X, y)
    assert ours.coef_ == pytest.approx(LogisticRegression(tol=1e-9).fit(X, y).coef_, abs=1e-4)
    X = clusters(0, 300, 0.05, True).X
    assert Clusterer(4, **off).fit(X).inertia_ == pytest.approx(
        KMeans(4, n_init=10, random_state=0).fit(X).inertia_, rel=0.02
    )


@pytest.mark.parametrize(
    "explicit", [{"c": 2}, {"weighting": "mom", "k": 60}, {"loss": "huber"}], ids=str
)
def test_explicit_settings_are_robust(explicit):
    X, y, _, truth = regression(0, 1000, 0.05, KINDS[0])
    assert Regressor(random_state=0, **explicit).fit(X, y).coef_ == pytest.approx(truth, abs=0.15)


@pytest.mark.parametrize(
    ("options", "peer"),
    [
        ({"alpha": 0.5}, Ridge(0.5 * 200)),
        ({"alpha": 0.3, "penalty": "l1"}, Lasso(0.3)),
        ({"alpha": 0.5, "penalty": "elasticnet", "l1_ratio": 0}, Ridge(0.5 * 200)),
        ({"fit_intercept": False}, LinearRegression(fit_intercept=False)),
    ],
    ids=str,
)
def test_model_options_mean_what_they_do_in_sgd(options, peer):
    X, y, *_ = regression(0, 200, 0, KINDS[0])
    model = Regressor(c=1e15, sgd_args=options).fit(3 * X + 1, y)
    assert model.base_estimator_.predict(X) == pytest.approx(
        peer.fit(3 * X + 1, y).predict(X), abs=1e-2
    )


def test_nothing_is_ignored_in_silence():
    X, y, *_ = regression(0, 200, 0.1, KINDS[0])
    with pytest.warns(UserWarning, match="eta0.*no effect"):
        Regressor(sgd_args={"eta0": 0.01}).fit(X, y)
    with pytest.warns(UserWarning, match="k has no effect"):
        Regressor(k=3).fit(X, y)
    with pytest.warns(ConvergenceWarning):
        Regressor(max_iter=1).fit(X, y)
    with pytest.raises(ValueError, match="'alfa'"):
        Regressor(sgd_args={"alfa": 1}).fit(X, y)
    with pytest.raises(ValueError, match="weighting must be one of"):
        Regressor("median").fit(X, y)


def test_reordered_columns_are_refused():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["a", "b"])
    with pytest.raises(ValueError, match="same order"):
        Regressor().fit(frame, frame["a"]).predict(frame[["b", "a"]])


@pytest.mark.parametrize("is_clustered", [False, True])
@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("loss", LOSSES)
def test_classification_is_within_a_point_of_the_clean_fit(loss, weighting, is_clustered):
    (X, y, clean, _), test = (
        classification(7, 3000, 0.2, is_clustered),
        classification(8, 9000, 0, False),
    )
    model = Classifier(weighting, loss=loss, random_state=0).fit(X, y)
    assert (
        model.score(*test[:2])
        >= LogisticRegression().fit(X[clean], y[clean]).score(*test[:2]) - 0.01
    )
    assert outliers_rank_lowest(model, clean)


@pytest.mark.parametrize("distance", [1.5, 20])
@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_a_rare_class_keeps_its_recall(weighting, distance):
    rng = np.random.default_rng(0)
    y = rng.random(6000) < 0.03
    X = rng.normal(size=(6000, 5)) + distance * y[:, None]
    ours, plain = (
        recall_score(y, m.fit(X, y).predict(X))
        for m in (Classifier(weighting), LogisticRegression())
    )
    assert ours >= plain - 0.02


@pytest.mark.parametrize(("mode", "count"), [("ovr", 4), ("ovo", 4), ("binary", 2)])
@pytest.mark.parametrize("loss", LOSSES)
def test_every_mode_works_with_string_labels(loss, mode, count):
    X, y = make_blobs(400, 5, centers=count, random_state=0)
    labels = np.array(["ant", "bee", "cat", "dog"])[y]
    model = Classifier(loss=loss, multi_class=mode, n_jobs=2).fit(X, labels)
    assert model.score(X, labels) > 0.98
    assert np.array_equal(model.base_estimator_.predict(X), model.predict(X))


@pytest.mark.parametrize(("share", "is_clustered"), [(0, False), (0.2, False), (0.2, True)])
@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_k_means_recovers_the_clean_clusters_and_the_small_one(weighting, share, is_clustered):
    X, labels, clean, _ = clusters(50, 3000, share, is_clustered)
    model = Clusterer(4, weighting, random_state=0).fit(X)
    assert adjusted_rand_score(labels[clean], model.labels_[clean]) > 0.999
    assert np.array_equal(model.base_estimator_.predict(X), model.labels_)
    assert not share or outliers_rank_lowest(model, clean)


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("distinct", [1, 2, 5])
def test_k_means_on_few_distinct_rows(distinct, weighting):
    X = np.repeat(np.arange(distinct), 20)[:, None]
    assert Clusterer(5, weighting, random_state=0).fit(X).inertia_ == pytest.approx(0, abs=1e-20)
