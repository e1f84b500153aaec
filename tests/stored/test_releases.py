"""What users stored with an earlier release opens whole, and gives the answers that it gave."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import gwsolve as gw

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture(params=["0.1.0"])
def folder(request):
    return Path(__file__).parent / request.param


@pytest.fixture
def stored(folder):
    return pickle.loads((folder / "objects.pickle").read_bytes())


def assert_has(record, fields):
    for name, value in fields.items():
        np.testing.assert_equal(getattr(record, name), value, err_msg=name)
    assert type(record).__name__ in repr(record)


def test_graphs(stored):
    rule = gw.GeometricWasserstein(radius=0.1)
    for graph, matrix in stored["graphs"]:
        assert graph.to_scipy().toarray() == pytest.approx(matrix, rel=1e-15)
        old, new = (gw.reweight(stored["losses"], rule, graph=g).risk for g in (graph, matrix))
        assert old == pytest.approx(new, rel=1e-3)


def test_results_and_curves(stored):
    for record, fields in stored["records"]:
        assert_has(record, fields)


def test_rules_solve_as_they_did(stored):
    for (rule, params), (result, _) in zip(stored["rules"], stored["records"], strict=False):
        assert rule == type(rule)(**params)
        again = gw.reweight(stored["losses"], rule, graph=stored["graphs"][1][0])
        assert np.abs(again.sample_weight - result.sample_weight).mean() < 2e-3, rule


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_estimators_predict_as_they_did_and_fit_again(stored):
    X = stored["X"]
    for model, fields, outputs in stored["models"]:
        assert_has(model, fields)
        for method, expected in outputs.items():
            assert getattr(model, method)(X) == pytest.approx(expected), (model, method)
        assert clone(model).fit(X, outputs["predict"]).predict(X).shape == (len(X),)


def test_a_search_keeps_its_scorer(stored):
    (search, score), X, y = stored["search"], stored["X"], stored["y"]
    assert search.score(X, y) == pytest.approx(score)
    assert clone(search).fit(X, y).best_params_ == search.best_params_


def test_the_torch_loss_resumes(stored, folder):
    torch = pytest.importorskip("torch")
    saved = torch.load(folder / "loss.pt", weights_only=True)
    loss = gw.torch.DROLoss(gw.GeometricWasserstein(radius=0.1), stored["graphs"][0][0])
    loss.load_state_dict(saved["state"])
    losses = torch.tensor(stored["losses"])
    values = [float(loss(losses[rows], rows)) for rows in torch.arange(len(losses)).chunk(2)[::-1]]
    assert values == pytest.approx(saved["values"], rel=1e-3)
