import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression

import gwsolve as gw
from gwsolve.numerics.descent import descend

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

RULES = {
    gw.KL(radius=0.2): 1e-5,
    gw.KL(penalty=5): 1e-5,
    gw.ChiSquare(radius=1): 1e-5,
    gw.CressieRead(3, radius=0.3): 1e-5,
    gw.CVaR(0.3): 1e-3,
    gw.TotalVariation(radius=0.1): 1e-3,
    gw.Wasserstein(radius=0.2): 1e-3,
    gw.GeometricWasserstein(radius=0.1): 1e-3,
}


def data(size=80, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(size, 3))
    return X, X @ [1, -1, 0.5] + X[:, 0] ** 2 / 2 + rng.normal(size=size)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_linear_models_reach_cvxpys_objective(rule, n_classes):
    X, y = data(40)
    graph, design = gw.knn_graph(X, 3), np.column_stack([X, np.ones(40)])
    scores = design @ cp.Variable((4, max(n_classes, 1)))
    if n_classes:
        y = np.argsort(np.argsort(y)) * n_classes // 40
        model = gw.DROClassifier(rule=rule).fit(X, y, graph=graph)
        losses = -np.log(model.predict_proba(X)[np.arange(40), y])
        expression = cp.log_sum_exp(scores, axis=1) - scores[np.arange(40), y]
    else:
        model = gw.DRORegressor(rule=rule).fit(X, y, graph=graph)
        losses, expression = (model.predict(X) - y) ** 2, cp.square(scores[:, 0] - y)
    worst = gw.worst_case_expression(expression, rule, graph=graph, slices=16)
    program = cp.Problem(cp.Minimize(worst))
    program.solve(cp.CLARABEL, max_step_fraction=0.9)
    least = program.solution.opt_val
    reached = gw.reweight(losses, rule, graph=graph, tol=1e-6).objective
    assert reached == pytest.approx(least, rel=RULES[rule])
    assert 0 <= model.gap_ <= 10 * RULES[rule] * least


@pytest.mark.parametrize("rule", [None, gw.KL(), gw.ChiSquare(radius=0.5)], ids=repr)
def test_units_change_nothing(rule):
    X, y = data()
    plain = gw.DRORegressor(rule=rule).fit(X, y)
    units = np.array([1e-6, 1, 1e8])
    scaled = gw.DRORegressor(rule=rule).fit(X * units + [0, 1e4, 0], 1e3 * y)
    assert scaled.coef_ * units == pytest.approx(1e3 * plain.coef_, rel=1e-4)


def test_no_shift_is_the_ordinary_fit():
    X, y = data()
    rule = gw.KL(radius=0)
    assert gw.DRORegressor(rule=rule).fit(X, y).coef_ == pytest.approx(
        LinearRegression().fit(X, y).coef_
    )
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), np.digitize(y, [0, 1])
    ours = gw.DROClassifier(rule=rule, ridge=2).fit(X, y).decision_function(X)
    theirs = LogisticRegression(C=0.5, tol=1e-10).fit(X, y).predict_log_proba(X)
    assert log_softmax(ours, axis=1) == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("training", ["minimax", "two-stage"])
def test_a_row_with_zero_weight_changes_nothing(training):
    X, y = data()
    plain = gw.DRORegressor(training=training).fit(X, y)
    padded = gw.DRORegressor(training=training)
    padded.fit(np.vstack([X, [1e9] * 3]), np.append(y, 1e9), sample_weight=[1] * 80 + [0])
    assert padded.coef_ == pytest.approx(plain.coef_, rel=1e-9)
    assert padded.weights_ == pytest.approx([*plain.weights_, 0])
    assert (padded.graph_.to_scipy() != plain.graph_.to_scipy()).nnz == 0


def test_sparse_input_gives_the_dense_fit():
    X, y = data()
    fits = [
        gw.DRORegressor().fit(form(np.maximum(X, 0)), y) for form in (np.array, sparse.csc_array)
    ]
    assert fits[1].coef_ == pytest.approx(fits[0].coef_, abs=1e-2)


def test_refitting_another_estimator_nears_the_same_optimum():
    X, y = data(200)
    rule = gw.ChiSquare(radius=0.5)
    exact, refitted = (
        gw.DRORegressor(inner, rule).fit(X, y) for inner in (None, LinearRegression())
    )
    least, reached = (gw.reweight((m.predict(X) - y) ** 2, rule).risk for m in (exact, refitted))
    assert least - 1e-9 <= reached <= min(least + refitted.gap_, 1.001 * least)


@pytest.mark.parametrize("rule", [gw.Huber(), gw.MedianOfMeans()], ids=repr)
def test_robust_rules_ignore_outliers(rule):
    X, _ = data(2000)
    y = X @ [1, 2, 3] + np.random.default_rng(1).normal(0, 0.1, 2000) + 1e3 * (np.arange(2000) < 10)
    assert gw.DRORegressor(rule=rule).fit(X, y).coef_ == pytest.approx([1, 2, 3], abs=0.05)


@pytest.mark.parametrize("inner", [None, LinearRegression()], ids=repr)
@pytest.mark.parametrize("rule", [gw.ChiSquare(radius=1), gw.Huber()], ids=repr)
def test_stopping_at_max_iter_warns(inner, rule):
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        gw.DRORegressor(inner, rule, max_iter=1).fit(*data())


def test_one_refit_is_enough_where_nothing_shifts():
    model = gw.DRORegressor(LinearRegression(), gw.KL(radius=0), max_iter=1).fit(*data())
    assert model.gap_ < 1e-14


def test_a_failed_line_search_warns(monkeypatch):
    def overflows_away_from_start(function, start, *arguments):
        def broken(point):
            return function(point) if point is start else (np.nan, point)

        return descend(broken, start, *arguments)

    monkeypatch.setattr("gwsolve.estimators.minimax.descend", overflows_away_from_start)
    with pytest.warns(ConvergenceWarning, match="line search failed"):
        gw.DRORegressor(rule=gw.ChiSquare(radius=1)).fit(*data())
