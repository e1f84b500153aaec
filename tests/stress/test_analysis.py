"""The headline, its curves, and the arguments that shape them."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gwsolve as gw
from gwsolve.stress import geometry
from tests.stress.problems import step, table


def test_the_headline_is_the_true_worst_case_measured_on_the_rows_own_losses():
    losses, X = step(20_000)
    result = gw.stress_test(losses, X)
    low, high = result.interval("features", 0.5)
    assert low < 0.4 < high < low + 0.03
    assert result.weights @ losses[result.rows] == pytest.approx(result.risk("features", 0.5))
    assert 1 / (result.weights @ result.weights) >= 0.4999 * 20_000
    region = gw.reweight(1.0 * result.regions[0].mask, gw.ChiSquare(ess=0.5))
    assert (
        region.weights @ losses - 1e-12
        <= result.risk()
        < min(result.risk("kl"), result.risk("cvar"))
    )
    assert result.mean_loss + 0.04 < result.risk("geometric") < high
    assert (result.verdict, set(result.curves)) == ("rise", {"features", "geometric", "kl", "cvar"})
    assert result.changes[0].label == "x0 is above 0.5"
    assert result.changes[0][2:] == pytest.approx((0.5, 1), abs=0.02)
    assert json.loads(json.dumps(result.to_dict()))["regions"][0]["description"] in repr(result)


@pytest.mark.parametrize("seed", range(3))
def test_noise_gives_no_rise(seed):
    frame, losses = table(1500, seed)
    result = gw.stress_test(losses if seed else losses > 2, frame)
    assert not result.regions
    assert result.interval()[0] < result.risk() == result.mean_loss < result.interval()[1]
    assert result.risk("kl") > 1.5 * result.mean_loss


@pytest.mark.parametrize("is_binary", [False, True])
def test_copied_rows_are_no_evidence(is_binary):
    frame, losses = table(500)
    losses = 1.0 * (losses > 1) if is_binary else losses.clip(max=9)
    once, thrice = (
        gw.stress_test(np.tile(losses, times), pd.concat([frame] * times)) for times in (1, 3)
    )
    assert thrice.risk() == thrice.mean_loss == pytest.approx(losses.mean())
    assert thrice.interval() == pytest.approx(once.interval())
    assert thrice.weights == pytest.approx(np.full(1500, 1 / 1500))


@pytest.mark.parametrize(("size", "verdict"), [(60, "too few rows"), (3000, "clear")])
@pytest.mark.parametrize("rate", [0, 0.2])
def test_a_small_table_gets_no_all_clear(size, verdict, rate):
    rng = np.random.default_rng(0)
    result = gw.stress_test(rng.random(size) < rate, rng.random((size, 2)))
    assert result.verdict == verdict
    assert ("too few" in result.finding) != ("No part of the data" in result.to_html())


def test_rare_errors_need_more_rows():
    rng = np.random.default_rng(0)
    assert gw.stress_test(np.arange(1000) < 8, rng.random((1000, 2))).verdict == "too few rows"


def test_sample_weights_count_in_every_figure():
    losses, X = step(8000)
    weights = np.where(X[:, 0] > 0.5, 1.0, 9.0) * (X[:, 1] > 0.1)
    result = gw.stress_test(losses + 1e6 * (weights == 0), X, sample_weight=weights)
    # A tenth of the weight errs at 0.4, and χ² of 1 takes that share to 0.4.
    assert result.risk() - result.mean_loss == pytest.approx(0.3 * 0.35, abs=0.012)
    assert (result.regions[0].share, result.regions[0].shifted_share) == pytest.approx(
        (0.1, 0.4), abs=0.02
    )
    assert np.array_equal(result.regions[0].mask, result.regions[0].select(X))
    assert np.array_equal(result.rows, np.flatnonzero(weights))
    assert result.risk("kl") == pytest.approx(
        gw.reweight(losses, gw.KL(ess=0.5), base_weights=weights).risk, rel=0.01
    )
    for curve in result.curves.values():
        assert curve.risk[0] == pytest.approx(np.average(losses, weights=weights))


def test_held_labels_keep_their_share():
    losses, X = step(4000)
    frame = pd.DataFrame({"a": X[:, 1], "b": X[:, 2], "kind": np.where(X[:, 0] > 0.5, "p", "q")})
    losses += frame["a"].to_numpy() / 5
    named, labelled = (gw.stress_test(losses, frame, hold=h) for h in ("kind", frame["kind"]))
    assert named.to_dict() == labelled.to_dict()
    assert named.weights @ (frame["kind"] == "p") == pytest.approx(np.mean(frame["kind"] == "p"))
    # Only the trend in `a` is left, which a χ² of 1 raises by about its standard deviation.
    assert named.risk() - named.mean_loss == pytest.approx(0.056, abs=0.02)
    assert named.risk("geometric") - named.mean_loss < 0.08


def test_groups_get_a_table_and_a_curve():
    losses, X = step(3000)
    columns = pd.DataFrame({"side": np.where(X[:, 0] > 0.5, "high", "low"), "flag": X[:, 1] > 0.5})
    columns.loc[0, "side"] = None
    result = gw.stress_test(losses, groups=columns)
    expected = pd.Series(losses).groupby([columns["side"], columns["flag"]], dropna=False)
    assert sorted(result.groups["count"]) == sorted(expected.size())
    assert result.groups["mean_loss"].tolist() == pytest.approx(sorted(expected.mean())[::-1])
    large = result.groups[result.groups["count"] > 1]
    truth = [0.4 if side == "high" else 0.05 for side, _ in large["group"]]
    assert ((large["low"] < truth) & (truth < large["high"])).all()
    assert result.risk() == result.risk("groups") == pytest.approx(0.4, abs=0.03)
    assert "missing" in result.to_html()


def test_the_order_of_the_columns_changes_nothing():
    frame, losses = table(1000)
    losses *= 1 + frame["age"].to_numpy() / 10
    forward, backward = (gw.stress_test(losses, X) for X in (frame, frame.iloc[:, ::-1]))
    assert forward.to_dict() == backward.to_dict()


def test_every_curve_starts_at_the_mean_when_the_graph_is_on_a_sample(monkeypatch):
    monkeypatch.setattr(geometry, "GRAPH_ROWS", 500)
    losses, X = step(2000)
    for curve in gw.stress_test(losses, X).curves.values():
        assert (curve.ess[0], curve.risk[0]) == pytest.approx((1, losses.mean()))


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x > 0.9,
        lambda x: x - 5,
        lambda x: x - 0.5,
        lambda x: x + 1e6,
        lambda x: x * 1e-200,
        lambda x: x * 1e200,
    ],
)
def test_any_kind_of_loss_on_an_array(change):
    rng = np.random.default_rng(0)
    X = rng.random((2000, 3))
    result = gw.stress_test(change(rng.random(2000) + (X[:, 1] > 0.9)), X)
    assert result.regions[0].description.startswith("x1 > 0.")
    assert result.regions[0].share == pytest.approx(0.1, abs=0.02)
    assert result.mean_loss < result.interval()[0] < result.risk() < result.interval()[1]


def test_sparse_input_stays_sparse():
    rng, shape = np.random.default_rng(0), (3000, 2**26)
    entries = np.repeat(np.arange(3000), 10), (rng.zipf(1.2, 30_000) * 1001) % shape[1]
    X = sparse.csr_array((np.ones(30_000), entries), shape)
    has_word = X[:, [7007]].toarray()[:, 0] > 0
    result = gw.stress_test(rng.exponential(size=3000) * (1 + 3 * has_word), X)
    assert result.regions[0].description == "x7007 > 0"
    assert np.array_equal(result.regions[0].select(X[:50]), has_word[:50])
    assert "x7007" in result.to_html()


def test_one_column_among_many_more_than_the_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 700))
    result = gw.stress_test(rng.random(600) * (1 + 4 * (X[:, 650] > 1)), X)
    assert result.regions[0].columns == ("x650",)


@pytest.mark.parametrize(
    ("losses", "X"),
    [
        ([1.0], [[0]]),
        ([1, 2, 3], {"a": ["x", "y", None]}),
        (np.zeros(200), np.arange(200)),
        (np.arange(200), {"same": np.ones(200), "empty": np.full(200, np.nan)}),
        (np.arange(200), {"one": [1, *[None] * 199], "when": pd.to_datetime([None] * 200)}),
        (np.arange(200), sparse.csr_array((200, 5))),
    ],
)
def test_degenerate_input_still_gives_a_page(losses, X):
    result = gw.stress_test(losses, X)
    assert result.risk() == result.mean_loss == pytest.approx(np.mean(losses))
    assert result.finding in result.to_html()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": [[0], [1]]}, "X must have a row for each of the 3 losses"),
        ({}, "give X, embeddings, text or groups"),
        ({"X": {"a": [1, 2, 3]}, "hold": "b"}, "no column 'b'"),
        ({"X": pd.DataFrame({"a": [1, 2, 3]}, [2, 1, 0])}, "another order"),
        ({"embeddings": [[0], [np.nan], [1]]}, "row 1"),
        ({"embeddings": np.ones((3, 2, 2))}, "flatten images"),
        ({"text": ["a b", 5, "c"]}, r"text\[1\] is 5"),
        ({"text": ["", "?", None]}, "no words"),
        ({"X": [1, 2, 3], "sample_weight": [1, -1, 1]}, r"sample_weight\[1\]"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gw.stress_test(pd.Series([1, 2, 3]), **arguments)
