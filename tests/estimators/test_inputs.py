"""Raw frames, texts, and the other estimators that people wrap."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import gwsolve as gw

ROUTING = pytest.mark.parametrize("is_routed", [False, True])


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 2))
    return X, 3 * X[:, 0] + X[:, 1] ** 2 + rng.normal(0, 0.1, 90)


def test_the_built_in_model_reads_categories_gaps_and_dates():
    rng = np.random.default_rng(0)
    days = rng.integers(0, 100, 200)
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(200) < 0.2, np.nan, rng.normal(size=200)),
            "town": rng.choice(["Ayr", "Ely", None], 200),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "is_new": rng.random(200) < 0.5,
        }
    )
    y = X["size"].fillna(9) + 2 * (X.town == "Ely") - X.town.isna() + days / 10 + X.is_new
    model = pickle.loads(pickle.dumps(gw.DRORegressor().fit(X, y)))
    assert model.predict(X[:3].astype({"town": "category"})) == pytest.approx(y[:3], abs=1e-3)
    slopes = pd.Series(model.coef_, model.encoder_.get_feature_names_out())
    assert slopes["town=Ely"] - slopes["town=Ayr"] == pytest.approx(2, abs=1e-3)
    assert np.isfinite(model.predict(X.assign(town="Rye", size=None, day=pd.NaT))).all()
    with pytest.raises(ValueError, match="'size' held numbers"):
        model.predict(X.assign(size="large"))


def test_a_frame_of_numbers_gives_the_arrays_fit(data):
    X, y = data
    framed, plain = (gw.DRORegressor().fit(form(X), y) for form in (pd.DataFrame, np.asarray))
    assert framed.coef_ == pytest.approx(plain.coef_)
    assert plain.predict(pd.DataFrame(X)) == pytest.approx(framed.predict(X))


def test_many_levels_stay_sparse():
    X = pd.DataFrame({"shop": np.arange(1600) % 400}).astype("category")
    model = gw.DROClassifier(rule=gw.KL(radius=0)).fit(X, np.arange(1600) % 2)
    assert sparse.issparse(model.encoder_.transform(X))
    assert model.score(X, np.arange(1600) % 2) == 1


@pytest.mark.parametrize("form", [list, np.array, pd.Series])
@pytest.mark.parametrize("training", ["minimax", "two-stage"])
def test_a_text_pipeline(form, training):
    words = np.random.default_rng(0).choice(["tea", "jam", "egg", "pie"], (60, 2))
    y = np.array(["good", "bad"] * 30)
    texts = form([f"{label} {a} {b}" for label, (a, b) in zip(y, words, strict=True)])
    inner = make_pipeline(TfidfVectorizer(), LogisticRegression())
    model = gw.DROClassifier(inner, training=training, max_iter=2).fit(texts, y)
    assert model.predict(form(["bad tea", "good pie"])).tolist() == ["bad", "good"]
    with pytest.raises(ValueError, match="pass a pipeline"):
        gw.DROClassifier().fit(texts, y)


@ROUTING
@pytest.mark.parametrize("kind", ["pipeline", "search", "targets"])
def test_the_weights_reach_the_last_step(data, kind, is_routed):
    pipeline = make_pipeline(StandardScaler(), Ridge(1e-9))
    inner = {
        "pipeline": pipeline,
        "search": GridSearchCV(pipeline, {"ridge__alpha": [1e-9]}, scoring="r2", cv=2),
        "targets": TransformedTargetRegressor(pipeline),
    }[kind]
    with config_context(enable_metadata_routing=is_routed):
        model = gw.DRORegressor(inner, gw.KL(), training="two-stage").fit(*data)
        predicted = model.predict(data[0])
    assert np.ptp(model.weights_) > 0.01
    assert predicted == pytest.approx(Ridge(1e-12).fit(*data, model.weights_).predict(data[0]))


def test_a_pipelines_own_requests_are_kept(data):
    with config_context(enable_metadata_routing=True):
        steps = (step.set_fit_request(sample_weight=True) for step in (StandardScaler(), Ridge()))
        model = gw.DRORegressor(make_pipeline(*steps), gw.KL(), training="two-stage").fit(*data)
    assert model.estimator_[0].mean_ == pytest.approx(model.weights_ @ data[0])


class Offset(Ridge):
    def fit(self, X, y, sample_weight=None, offset=0.0, note=None):
        self.note_ = note
        return super().fit(X, y - offset, sample_weight)


@ROUTING
def test_fit_parameters_are_passed_on_and_cut_with_the_rows(data, is_routed):
    (X, y), weights = data, np.arange(90) > 5
    with config_context(enable_metadata_routing=is_routed):
        model = gw.DRORegressor(make_pipeline(StandardScaler(), Offset()), max_iter=1)
        model.fit(X, y, weights, offset=y, note=[(X, y)])
    assert model.coef_ == pytest.approx(0)
    assert model.estimator_[-1].note_[0][0] is X
    with pytest.raises(TypeError, match="'grops'"):
        gw.DRORegressor().fit(X, y, grops=y > 0)


def test_the_inner_estimators_requests_reach_an_outer_pipeline(data):
    with config_context(enable_metadata_routing=True):
        model = gw.DRORegressor(Offset().set_fit_request(note=True), max_iter=1)
        assert make_pipeline(model).fit(*data, note="seen")[-1].estimator_.note_ == "seen"


def test_feature_importances(data):
    model = gw.DRORegressor(DecisionTreeRegressor(max_depth=3), max_iter=1).fit(*data)
    assert model.feature_importances_.argmax() == 0
    assert not hasattr(gw.DRORegressor(max_iter=1).fit(*data), "feature_importances_")


def test_cross_validation_cuts_a_graph_with_the_rows(data):
    graph, model = gw.knn_graph(data[0][:, 1:], 3), gw.DRORegressor(max_iter=1)
    options = {"cv": KFold(2, shuffle=True, random_state=0), "error_score": "raise"}
    runs = cross_validate(
        model, *data, params={"graph": graph}, return_estimator=True, return_indices=True, **options
    )
    for fitted, rows in zip(runs["estimator"], runs["indices"]["train"], strict=True):
        assert (fitted.graph_.to_scipy() != graph.to_scipy()[rows][:, rows]).nnz == 0
    with pytest.raises(ValueError, match=r"pass Graph\(matrix\)"):
        cross_validate(model, *data, params={"graph": graph.to_scipy()}, **options)
