import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import gwsolve as gw
from validation.simulations import CURVES, SelectionBias, SpuriousClasses, curved


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


@pytest.mark.parametrize(("outliers", "limit"), [(0, 0.5), (0.05, 0.52)])
def test_a_spurious_feature_is_dropped_in_regression(outliers, limit):
    rng = np.random.default_rng(100)
    X, y = SelectionBias().training(rng)
    model = gw.DRORegressor(training="two-stage").fit(X, y + 10 * (rng.random(y.size) < outliers))
    assert rmse(model, *SelectionBias().draw(rng, 20_000, -1.3)) <= limit
    assert "spurious" in str(model.report_)


@pytest.mark.parametrize("flips", [0, 0.04])
def test_a_spurious_feature_is_dropped_in_classification(flips):
    rng = np.random.default_rng(100)
    mixing, source = rng.normal(size=(30, 10)), SpuriousClasses()
    model = gw.DROClassifier(training="two-stage").fit(*source.draw(rng, mixing, 5000, 0.95, flips))
    assert min(model.score(*source.draw(rng, mixing, 20_000, r)) for r in (0.5, 0)) >= 0.74


@pytest.mark.parametrize("curve", CURVES)
def test_a_curved_target_is_not_harmed(curve):
    rng = np.random.default_rng(100)
    (X, y), (fresh, truth) = curved(rng, curve, 1500), curved(rng, curve, 20_000)
    ours, plain = gw.DRORegressor(training="two-stage").fit(X, y), LinearRegression().fit(X, y)
    assert rmse(ours, fresh, truth) <= 1.03 * rmse(plain, fresh, truth)
    models = gw.DROClassifier(training="two-stage"), LogisticRegression()
    ours, plain = (model.fit(X, y > 0.5).score(fresh, truth > 0.5) for model in models)
    assert ours >= plain - 0.02


def test_flattening_a_weak_model_is_no_rescue():
    rng = np.random.default_rng(100)
    X = rng.normal(size=(24_000, 8))
    y = np.round(0.45 * X[:, 0] + 0.7 * rng.normal(size=len(X)))
    models = gw.DRORegressor(training="two-stage"), LinearRegression()
    ours, plain = (rmse(model.fit(X[:4000], y[:4000]), X[4000:], y[4000:]) for model in models)
    assert ours <= 1.03 * plain


def test_a_rare_class_does_not_pay_for_a_weak_shift():
    rng = np.random.default_rng(100)
    X = rng.normal(size=(26_000, 4))
    y = X[:, 0] + 0.7 * rng.normal(size=len(X)) > 1
    models = gw.DROClassifier(training="two-stage"), LogisticRegression()
    ours, plain = (m.fit(X[:6000], y[:6000]).predict(X[6000:])[y[6000:]].mean() for m in models)
    assert ours >= plain - 0.02


def test_max_cost_binds_even_a_rescue():
    rng, source = np.random.default_rng(100), SelectionBias()
    (X, y), usual, minority = (
        source.training(rng, 3000),
        source.training(rng, 50_000),
        source.draw(rng, 5000, -1.3),
    )
    ours = gw.DRORegressor(training="two-stage", max_cost=0.1).fit(X, y)
    plain = LinearRegression().fit(X, y)
    assert 1.05 < rmse(ours, *usual) / rmse(plain, *usual) < 1.11
    assert rmse(ours, *minority) < 0.8 * rmse(plain, *minority)


@pytest.mark.parametrize("rule", [None, gw.ChiSquare(ess=0.1)], ids=repr)
def test_validation_rows_decide(rule):
    rng, source = np.random.default_rng(100), SelectionBias()
    X, y = source.training(rng, 3000)
    model = gw.DRORegressor(rule=rule, training="two-stage")
    assert model.fit(X, y, validation=source.draw(rng, 300, 1.9)).report_.kept_ordinary
    model.fit(X, y, validation=source.draw(rng, 300, -1.3))
    reached = rmse(model, *source.draw(rng, 20_000, -1.3))
    assert reached < 0.65
    assert model.report_.validation[1] == pytest.approx(reached, abs=0.07)


@pytest.mark.parametrize(
    ("validation", "message"),
    [
        (np.eye(9), "must be a pair"),
        ((np.eye(3), [0, 1, 0]), "validation must be like X and y: X has 3 features"),
        ((np.eye(9)[:2], [0, 7]), r"y\[1\] is 7"),
    ],
)
def test_bad_validation_rows_are_named(validation, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gw.DROClassifier().fit(np.eye(9), np.arange(9) % 2, validation=validation)
