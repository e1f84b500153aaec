"""Dask through joblib, on a real local cluster of two worker processes."""

import os

import joblib
import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

import gwsolve as gw
from tests.problems import cloud

distributed = pytest.importorskip("distributed")
DurableDask = pytest.importorskip("gwsolve.cluster").DurableDask

RULE = gw.GeometricWasserstein()


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with distributed.Client(n_workers=2, threads_per_worker=1, **options) as client:
        yield client


def on_cluster(call):
    with joblib.parallel_config(backend="dask", n_jobs=-1):
        return call()


def test_all_three_give_the_answers_of_one_process(client):
    graph, losses = cloud(2000)
    X = np.random.default_rng(0).normal(size=(12_000, 3))
    rows = [np.roll(losses, shift) for shift in range(12)]
    search = GridSearchCV(gw.DRORegressor(rule=RULE), {"rule__ess": [0.9, 0.6]}, cv=2)
    calls = [
        lambda: [result.weights for result in gw.reweight_many(rows, RULE, graph=graph)],
        lambda: gw.knn_graph(X).to_scipy().indices,
        lambda: search.fit(X[:400], X[:400, 0] ** 3).cv_results_["mean_test_score"],
    ]
    for call, tasks in zip(calls, (2, 2, 1), strict=True):
        with distributed.get_task_stream(client) as stream:
            remote = on_cluster(call)
        assert np.allclose(remote, call(), rtol=1e-9, atol=0)
        assert len(stream.data) >= tasks


def test_the_graph_travels_once_a_worker(client, monkeypatch):
    graph, losses = cloud(2000)
    sent = []
    monkeypatch.setattr(gw.Graph, "__getstate__", lambda self: sent.append(1) or vars(self))
    on_cluster(lambda: gw.reweight_many([losses] * 2, RULE, graph=graph))
    few, sent[:] = len(sent), []
    on_cluster(lambda: gw.reweight_many([losses] * 40, RULE, graph=graph))
    assert 0 < len(sent) == few


def test_a_worker_killed_in_mid_run_loses_nothing(client, tmp_path):
    marker = str(tmp_path / "killed")

    def solve_or_die(problem):
        if problem.losses[0] == 3 and not os.path.exists(marker):
            os.mkdir(marker)
            os.kill(os.getpid(), 9)
        return RULE.with_params(radius=0.1).solve(problem)

    class Fatal(gw.GeometricWasserstein):
        def solve(self, problem):
            return solve_or_die(problem)

    graph, losses = cloud(2000)
    rows = [np.append(row, losses[1:]) for row in range(6)]
    results = on_cluster(lambda: gw.reweight_many(rows, Fatal(radius=0.1), graph=graph))
    expected = gw.reweight_many(rows, RULE.with_params(radius=0.1), graph=graph)
    assert os.path.exists(marker)
    assert [result.risk for result in results] == [result.risk for result in expected]


def test_a_search_survives_a_killed_worker(client, tmp_path):
    marker, X = str(tmp_path / "killed"), np.random.default_rng(0).normal(size=(2000, 3))

    def score_or_die(model, X, y):
        if model.rule.ess == 0.6 and not os.path.exists(marker):
            os.makedirs(marker, exist_ok=True)
            os.kill(os.getpid(), 9)
        return model.score(X, y)

    search = GridSearchCV(
        gw.DRORegressor(rule=RULE), {"rule__ess": [0.9, 0.6]}, scoring=score_or_die
    )
    client.wait_for_workers(2)
    with joblib.parallel_config(backend=DurableDask(), n_jobs=-1):
        remote = search.fit(X, X[:, 0] ** 3).cv_results_["mean_test_score"]
    assert os.path.exists(marker)
    assert remote == pytest.approx(search.fit(X, X[:, 0] ** 3).cv_results_["mean_test_score"])


def test_an_error_in_a_durable_task_reaches_the_caller(client):
    with joblib.parallel_config(backend=DurableDask()):
        with pytest.raises(ZeroDivisionError):
            joblib.Parallel()(joblib.delayed(divmod)(1, n) for n in range(20))
        pids = joblib.Parallel()(joblib.delayed(os.getpid)() for _ in range(20))
    assert len(pids) == 20
    assert os.getpid() not in pids
