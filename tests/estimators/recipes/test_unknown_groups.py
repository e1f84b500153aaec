import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import gwsolve as gw


def flipped_corner(size, seed):
    """The slope has the other sign in the ninth of the rows where the first feature is high."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(size, 4))
    return X, np.where(X[:, 0] > 1.2, -1, 1) * X[:, 1] + rng.normal(0, 0.3, size)


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


@pytest.mark.parametrize(("max_cost", "gain"), [(None, 0.03), (0.1, 0.08)])
def test_the_hidden_group_gains_within_max_cost(max_cost, gain):
    (X, y), (fresh, truth) = flipped_corner(3000, 0), flipped_corner(50_000, 1)
    ours, plain = gw.DRORegressor(max_cost=max_cost).fit(X, y), LinearRegression().fit(X, y)
    hidden = fresh[:, 0] > 1.2
    cost = rmse(ours, fresh, truth) / rmse(plain, fresh, truth) - 1
    assert cost <= (max_cost or 0.02)
    assert ours.report_.cost == pytest.approx(cost, abs=0.015)
    assert rmse(ours, fresh[hidden], truth[hidden]) < (1 - gain) * rmse(
        plain, fresh[hidden], truth[hidden]
    )


def test_where_errors_are_noise_the_ordinary_fit_is_kept_and_said_to_be():
    kept = []
    for rng in map(np.random.default_rng, range(10)):
        X = rng.normal(size=(500, 3))
        y = X[:, 0] + rng.normal(size=500)
        model = gw.DRORegressor().fit(X, y)
        kept.append(model.report_.kept_ordinary)
        assert kept[-1] == str(model.report_).startswith("The ordinary fit was kept")
        assert kept[-1] == np.allclose(model.coef_, LinearRegression().fit(X, y).coef_, atol=1e-5)
    assert sum(kept) >= 7


@pytest.mark.parametrize("training", ["minimax", "two-stage"])
@pytest.mark.parametrize("extra", ["groups", "validation", None])
def test_at_most_25_fits_and_progress_when_asked(training, extra, capsys):
    fits = []

    class Counted(LogisticRegression):
        def fit(self, X, y, sample_weight=None):
            fits.append(len(y))
            return super().fit(X, y, sample_weight)

    X, y = flipped_corner(300, 0)
    arguments = {"groups": {"groups": y > 1}, "validation": {"validation": (X, y > 0)}, None: {}}
    model = gw.DROClassifier(Counted(), training=training, verbose=extra is None)
    model.fit(X, y > 0, **arguments[extra])
    assert len(fits) == 3 * model.n_iter_ + 4 <= 25
    assert capsys.readouterr().err.count("round ") == (0 if extra else model.n_iter_)


def test_a_rule_whose_optimum_is_a_blind_guess_says_so():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 2))
    y = X[:, 0] + rng.normal(size=500) > 0
    with pytest.warns(UserWarning, match="probability 1/2"):
        model = gw.DROClassifier(rule=gw.CVaR(0.2)).fit(X, y)
    assert model.report_.worst_after == pytest.approx(np.log(2), rel=0.01)
    assert "1/2" not in str(gw.DROClassifier(rule=gw.CVaR(0.9)).fit(X, y).report_)
