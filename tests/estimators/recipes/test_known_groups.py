import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import gwsolve as gw


def two_means(size=2000):
    """A constant is best for the worst group halfway between their means, 0 and 2."""
    rng = np.random.default_rng(0)
    groups = np.arange(size) % 10 == 0
    return np.zeros((size, 1)), 2 * groups + rng.normal(0, 0.1, size), groups


def rare_class(size, seed):
    """The classes differ in spread, so equal weights do not give them equal errors."""
    rng = np.random.default_rng(seed)
    y = rng.random(size) < 0.15
    return rng.normal(2.0 * y, 1 + y)[:, None], y


@pytest.mark.parametrize("inner", [None, DummyRegressor()], ids=repr)
@pytest.mark.parametrize("rule", [None, gw.KL(radius=np.inf)], ids=repr)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_constant_goes_halfway_between_two_groups(inner, rule):
    X, y, groups = two_means()
    model = gw.DRORegressor(inner, rule).fit(X, y, groups=groups)
    assert model.predict(X[:1]) == pytest.approx(1, abs=0.06)
    assert model.report_.worst_before == pytest.approx(1.8, abs=0.02)
    assert model.report_.worst_after == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("inner", [None, DecisionTreeClassifier(min_samples_leaf=100)], ids=repr)
def test_the_worst_class_beats_balanced_weights(inner):
    (X, y), (fresh, truth) = rare_class(8000, 0), rare_class(50_000, 1)
    ours = gw.DROClassifier(inner).fit(X, y, groups=y)
    balanced = LogisticRegression(class_weight="balanced").fit(X, y)
    scores = [gw.worst_group_score(truth, m.predict(fresh), truth) for m in (ours, balanced)]
    # The best threshold is 2/3 of a deviation from both means, where Φ is 0.7475.
    assert scores[0] > scores[1]
    assert scores[0] == pytest.approx(0.7475, abs=0.025)
    assert ours.report_.worst_after == pytest.approx(1 - scores[0], abs=0.03)


@pytest.mark.parametrize("rule", [None, gw.KL(radius=np.inf)], ids=repr)
def test_max_cost_limits_the_trade(rule):
    X, y, groups = two_means()
    model = gw.DRORegressor(rule=rule, max_cost=0.1).fit(X, y, groups=groups)
    cost = np.sqrt(np.mean((model.predict(X) - y) ** 2)) / y.std() - 1
    assert 0.04 < cost <= 0.1
    assert model.report_.cost == pytest.approx(cost, abs=0.005)


def test_a_tiny_noisy_group_does_not_take_the_weight():
    X, y = rare_class(4000, 0)
    groups, y[:4] = np.where(np.arange(4000) < 4, 2, y), X[:4, 0] < 0.7
    model = gw.DROClassifier().fit(X, y, groups=groups)
    assert model.weights_[:4].sum() < 0.1
    assert gw.worst_group_score(y[4:], model.predict(X[4:]), y[4:]) > 0.7


def test_groups_as_columns_names_or_codes_agree():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.choice(["p", "q"], 300), "b": rng.integers(0, 2, 300)})
    y = 3.0 * (X.a == "p") * X.b + rng.normal(size=300)
    forms = [X, ["a", "b"], 2 * (X.a == "q") + X.b]
    first, *others = (gw.DRORegressor().fit(X, y, groups=form).weights_ for form in forms)
    assert np.ptp(first) > 0
    assert all(np.array_equal(first, weights) for weights in others)


def test_groups_are_routed_through_a_pipeline_and_a_search():
    X, y, groups = two_means(300)
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), gw.DRORegressor().set_fit_request(groups=True))
        search = GridSearchCV(pipeline, {"droregressor__max_iter": [7]}, cv=2)
        assert search.fit(X, y, groups=groups).predict(X[:1]) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(
    ("rule", "groups", "message"),
    [
        (None, [0, 1], "groups has 2 labels for 20 samples|name columns"),
        (None, "b", "no column 'b'"),
        (None, pd.Series(range(20))[::-1], "another order"),
        (gw.GeometricWasserstein(), "a", "takes no groups"),
    ],
)
def test_bad_groups_are_named(rule, groups, message):
    with pytest.raises(ValueError, match=message):
        gw.DRORegressor(rule=rule).fit(pd.DataFrame({"a": range(20)}), range(20), groups=groups)
