import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gwsolve as gw
from validation.simulations import SelectionBias


def rmse(y, predicted):
    return np.sqrt(np.mean((y - predicted) ** 2))


@pytest.mark.parametrize("training", ["minimax", "two-stage"])
def test_the_recipes_do_no_harm(training):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    ours, plain = (
        cross_val_predict(m, X, y) for m in (gw.DRORegressor(training=training), LinearRegression())
    )
    assert rmse(y, ours) <= 1.02 * rmse(y, plain)
    X, y = load_breast_cancer(return_X_y=True)
    plain = cross_val_score(make_pipeline(StandardScaler(), LogisticRegression()), X, y).mean()
    assert cross_val_score(gw.DROClassifier(training=training), X, y).mean() >= plain - 0.01


def test_a_search_over_the_strength_with_a_worst_case_score():
    X, y = SelectionBias().training(np.random.default_rng(0), 2000)
    order = np.random.default_rng(0).permutation(2000)
    pipeline = make_pipeline(StandardScaler(), gw.DRORegressor(rule=gw.ChiSquare(radius=1)))
    grid = {"droregressor__rule__ess": [1.0, 0.1]}
    for scoring, best in ((gw.worst_case_scorer(gw.CVaR(0.01)), 0.1), ("r2", 1.0)):
        search = GridSearchCV(pipeline, grid, scoring=scoring).fit(X[order], y[order])
        assert search.best_params_ == {"droregressor__rule__ess": best}


def test_a_model_that_memorises_is_judged_on_held_out_rows():
    rng = np.random.default_rng(0)
    X = rng.random((400, 2))
    y = rng.normal(size=400) * (X[:, 0] > 0.8)
    forest = RandomForestRegressor(10, bootstrap=False)
    model = gw.DRORegressor(forest, gw.GeometricWasserstein(), training="two-stage").fit(X, y)
    assert model.weights_[X[:, 0] > 0.8].mean() > 1.1 / 400


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": rng.normal(size=300), "kind": pd.Categorical(rng.choice(["a", "b"], 300))}
    )
    labels = np.where((frame["x"] > 0) == (frame["kind"] == "a"), "yes", "no")
    return frame.assign(x=frame["x"].mask(frame.index < 5)), labels


def test_lightgbm_gets_the_frames_categories_and_gaps(frame):
    lightgbm = pytest.importorskip("lightgbm")
    model = gw.DROClassifier(lightgbm.LGBMClassifier(verbose=-1, n_jobs=1)).fit(*frame)
    assert model.score(*frame) > 0.95
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[0][["kind", "x"]])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_pipeline_gets_weights_at_its_last_step(frame):
    X, labels = frame[0].assign(kind=frame[0]["kind"].cat.codes), frame[1]
    inner = make_pipeline(StandardScaler(), RandomForestClassifier(10))
    model = gw.DROClassifier(inner, gw.KL()).fit(X, labels)
    assert model.score(X, labels) > 0.95
    assert not hasattr(model, "decision_function")


def test_bad_settings_are_named():
    with pytest.raises(ValueError, match="takes no sample_weight"):
        gw.DRORegressor(KNeighborsRegressor()).fit(np.eye(9), np.arange(9))
    with pytest.raises(ValueError, match="needs a rule"):
        gw.DRORegressor().set_params(rule__ess=0.3)


@pytest.mark.parametrize(
    "setting",
    [
        {"estimator": gw.KL()},
        {"rule": "kl"},
        {"training": "both"},
        {"max_cost": -0.1},
        {"n_neighbors": 0},
        {"smoothing": 1.5},
        {"ridge": -1},
        {"max_iter": 0},
        {"tol": np.nan},
        {"random_state": "x"},
    ],
    ids=repr,
)
def test_each_parameter_is_checked_before_the_data(setting):
    with pytest.raises((TypeError, ValueError), match=next(iter(setting))):
        gw.DRORegressor(**setting).fit(None, None)
