import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LinearRegression
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, cross_validate

import gwsolve as gw


def test_worst_case_scores():
    model = LinearRegression().fit([[0], [1]], [0, 1])
    X, y = [[0], [1], [2], [3]], [0, 1, 3, 6]
    for rule, score in ((gw.CVaR(0.5), -5), (gw.GeometricWasserstein(radius=1e9), -9)):
        assert gw.worst_case_scorer(rule)(model, X, y) == pytest.approx(score)


#: The line y = x fits the first two rows, and misses the others by 1 and 3.
X, Y, WEIGHTS = np.arange(4.0)[:, None], np.array([0.0, 1, 3, 6]), np.array([1.0, 1, 9, 1])
SPLIT = [([0, 1], [2, 3])]
WEIGHTED, UNWEIGHTED = -1.8, -5.0


def mean_scorer():
    return gw.worst_case_scorer(gw.CVaR(1))


@pytest.mark.parametrize("is_in_dict", [False, True])
def test_routed_weights_reach_the_scorer(is_in_dict):
    def scores(scorer):
        model = LinearRegression().set_fit_request(sample_weight=True)
        options = {"scoring": {"score": scorer} if is_in_dict else scorer, "cv": SPLIT}
        search = GridSearchCV(model, {}, refit=False, **options).fit(X, Y, sample_weight=WEIGHTS)
        folds = cross_validate(model, X, Y, params={"sample_weight": WEIGHTS}, **options)
        return [*search.cv_results_["mean_test_score"], *folds["test_score"]]

    with sklearn.config_context(enable_metadata_routing=True):
        assert scores(mean_scorer()) == pytest.approx([WEIGHTED] * 2)
        declined = mean_scorer().set_score_request(sample_weight=False)
        assert scores(declined) == pytest.approx([UNWEIGHTED] * 2)


def test_without_routing_a_dict_weighs_it_like_scikit_learns_own():
    scoring = {"ours": mean_scorer(), "theirs": "neg_mean_squared_error"}
    search = GridSearchCV(LinearRegression(), {}, scoring=scoring, cv=SPLIT, refit="ours")
    results = search.fit(X, Y, sample_weight=WEIGHTS).cv_results_
    assert results["mean_test_ours"] == pytest.approx(results["mean_test_theirs"])
    model = LinearRegression().fit(X[:2], Y[:2])
    scores = check_scoring(model, scoring)(model, X[2:], Y[2:], sample_weight=WEIGHTS[2:])
    assert scores["ours"] == pytest.approx(WEIGHTED)


@pytest.mark.parametrize("form", [np.int64, np.uint32, np.float64, object])
def test_whole_number_prices_are_scored_as_numbers(form):
    prices = np.random.default_rng(0).integers(50_000, 500_000, 200)
    for miss in (0, 1, 9000):
        predicted = (prices + miss).astype(form)
        assert gw.worst_group_score(prices.astype(form), predicted, prices % 2) == -(miss**2)


def test_a_regressors_rounding_does_not_change_the_metric():
    ratings = np.tile([1, 2, 3, 4, 5], 4)
    scores = [
        gw.worst_group_score(ratings, ratings + miss, ratings > 2) for miss in (0.0, 0.5, 2.0)
    ]
    assert scores == [0, -0.25, -4]


@pytest.mark.parametrize("labels", [[0, 1], [-1, 1], [False, True], [404, 200], ["no", "yes"]])
def test_labels_are_scored_by_accuracy(labels):
    y, predicted = np.array(labels)[[[0, 0, 1, 1], [0, 1, 1, 1]]]
    assert gw.worst_group_score(y, predicted, ["a", "a", None, None]) == 0.5


def test_a_metric_can_be_named():
    assert gw.worst_group_score([0.0, 2.0], [0.0, 0.0], [1, 1], metric="accuracy") == 0.5
    assert gw.worst_group_score([0, 2], [0, 0], [1, 1], metric="neg_mean_squared_error") == -2


def test_several_columns_are_scored_by_their_combinations():
    groups = pd.DataFrame({"sex": list("ffmm"), "old": [0, 1, 0, 1]})
    for metric in (None, lambda y, predicted: -np.mean((y - predicted) ** 2)):
        assert gw.worst_group_score([0.0] * 4, [0, 0, 0, 2], groups, metric=metric) == -4


@pytest.mark.parametrize("groups", [["a", "b"], ["b", "a"]])
def test_a_nan_in_any_group_makes_the_score_nan(groups):
    y = [group == "a" for group in groups]
    with pytest.warns(UndefinedMetricWarning, match="group 'b'"):
        assert np.isnan(gw.worst_group_score(y, y, groups, metric=lambda y, _: y[0] or np.nan))


@pytest.mark.parametrize(
    ("y", "predicted", "message"),
    [
        ([0.5, 1], [0.5, np.nan], r"y_pred\[1\] is missing"),
        ([0, 1], [0], "y_pred has 1 values"),
        (["a", "b"], [0.2, 0.9], "predict the labels"),
        ([0, 1, 1], [0, 1, 1], "groups has 2 labels"),
    ],
)
def test_bad_input_is_named(y, predicted, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gw.worst_group_score(y, predicted, [0, 1])
