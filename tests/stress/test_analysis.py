import json

import numpy as np
import pandas as pd
import pytest

import gwsolve as gw
from gwsolve.stress import analysis
from gwsolve.stress.columns import binned
from gwsolve.stress.regions import find_regions
from validation.planting import noise, overlap, with_irrelevant_columns


def table(size, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, size),
            "income": np.where(rng.random(size) < 0.2, np.nan, rng.lognormal(10, 1, size)),
            "town": rng.choice([*"ABCDEFG", None], size),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(900, size=size), "D"),
            "member": rng.random(size) < 0.3,
        }
    )
    return with_irrelevant_columns(frame, rng), noise(size, rng)


def selected(frame, description):
    """What the words say, read by pandas."""
    query = description.replace(" is not missing", ".notna()").replace(" is missing", ".isna()")
    return frame.eval(query, engine="python").to_numpy(bool)


@pytest.mark.parametrize(
    "planted",
    [
        "age > 65 and income < 15000",
        "income is missing and member == True",
        "town in ['B', 'F'] and joined > '2021-11-01'",
        "town is missing and age <= 50",
        "age > 40 and age <= 50 and member == True",
    ],
)
def test_a_planted_region_is_found_described_and_measured(planted):
    frame, losses = table(8000)
    mask = selected(frame, planted)
    result = gw.stress_test(losses * (1 + 3 * mask), frame)
    top = result.regions[0]
    assert overlap(top.mask, mask) >= 0.8
    assert np.array_equal(selected(frame, top.description), top.mask)
    assert 2 < top.interval[0] < top.mean_loss < top.interval[1]
    assert top.mask.mean() == top.share < top.shifted_share
    assert result.risk() > result.risk("shuffled")
    assert json.loads(json.dumps(result.to_dict()))["regions"][0]["description"] in repr(result)


def test_intervals_cover_the_true_mean():
    covered = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        flag = pd.Series(rng.random(3000) < 0.1, name="flag")
        losses = rng.normal(size=3000) ** 2 * (1 + 3 * flag.to_numpy())
        low, high = next(find_regions(losses, [binned(flag)], rng)).interval
        covered.append(low < 4 < high)
    assert 0.85 < np.mean(covered) < 1


def test_regions_come_worst_first():
    frame, losses = table(8000)
    mild, severe = (frame["age"] > 65).to_numpy(), (frame["age"] <= 20).to_numpy()
    regions = gw.stress_test(losses.clip(max=9) * (1 + 3 * mild + 6 * severe), frame).regions
    assert [region.description for region in regions] == ["age <= 20", "age > 65"]


def test_the_order_of_the_columns_changes_nothing():
    frame, losses = table(1000)
    losses *= 1 + frame["age"].to_numpy() / 10
    forward, backward = (gw.stress_test(losses, X) for X in (frame, frame.iloc[:, ::-1]))
    assert forward.to_dict() == backward.to_dict()


def test_noise_gives_no_region_and_no_structure():
    results = [gw.stress_test(*table(1500, seed)[::-1]) for seed in range(10)]
    assert not any(result.regions for result in results)
    gaps = [result.risk() - result.risk("shuffled") for result in results]
    assert abs(np.mean(gaps)) < 0.03


def test_every_curve_starts_at_the_mean_when_the_graph_is_on_a_sample(monkeypatch):
    monkeypatch.setattr(analysis, "GRAPH_ROWS", 500)
    frame, losses = table(2000)
    result = gw.stress_test(losses, frame)
    assert result.weights.size == result.rows.size == 500
    for curve in result.curves.values():
        assert (curve.ess[0], curve.risk[0]) == pytest.approx((1, losses.mean()))


@pytest.mark.parametrize(
    "change", [lambda x: x > 0.9, lambda x: x - 5, lambda x: x * 1e-200, lambda x: x * 1e200]
)
def test_any_kind_of_loss_on_an_array(change):
    rng = np.random.default_rng(0)
    X = rng.random((3000, 3))
    result = gw.stress_test(change(rng.random(3000) + (X[:, 1] > 0.9)), X)
    assert overlap(result.regions[0].mask, X[:, 1] > 0.9) > 0.9
    assert result.regions[0].columns == ("x1",)


@pytest.mark.parametrize(
    ("losses", "X"),
    [
        ([1.0], [[0]]),
        ([1, 2, 3], {"a": ["x", "y", None]}),
        (np.zeros(200), np.arange(200)),
        (np.arange(200), {"same": np.ones(200), "empty": np.full(200, np.nan)}),
    ],
)
def test_degenerate_input_still_gives_a_page(losses, X):
    result = gw.stress_test(losses, X)
    assert not result.regions
    assert "No part of the data" in result.to_html()


def test_mismatched_rows_are_refused():
    with pytest.raises(ValueError, match="each of the 3 losses"):
        gw.stress_test([1, 2, 3], [[0], [1]])
