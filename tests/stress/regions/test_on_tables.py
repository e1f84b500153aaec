import numpy as np
import pandas as pd
import pytest

import gwsolve as gw
from gwsolve.stress.intervals import Intervals
from tests.stress.problems import table
from validation.planting import overlap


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
def test_a_planted_region_is_found_described_measured_and_applied(planted):
    (frame, losses), (fresh, _) = table(8000), table(1000, seed=1)
    mask = selected(frame, planted)
    top = gw.stress_test(losses * (1 + 3 * mask), frame).regions[0]
    assert overlap(top.mask, mask) >= 0.8
    assert np.array_equal(selected(frame, top.description), top.mask)
    assert np.array_equal(selected(fresh, top.description), top.select(fresh.iloc[:, ::-1]))
    assert 1 < top.interval[0] < top.mean_loss < top.interval[1]
    assert top.mask.mean() == pytest.approx(top.share)
    assert top.shifted_share > 2 * top.share
    with pytest.raises(ValueError, match=f"no column '{top.columns[0]}'"):
        top.select(fresh.drop(columns=top.columns[0]))


@pytest.mark.parametrize(
    ("draw", "truth"),
    [
        (lambda rng, shape: rng.normal(size=shape) ** 2, 1),
        (lambda rng, shape: 1.0 * (rng.random(shape) < 0.03), 0.03),
        (lambda rng, shape: rng.normal(size=shape), 0),
    ],
)
def test_intervals_cover_the_true_weighted_mean(draw, truth):
    rng, codes = np.random.default_rng(0), np.repeat(np.arange(2000), 150)
    weights = rng.uniform(0.2, 2, codes.size)
    _, low, high = Intervals.of(draw(rng, codes.size)).means(weights, codes, 2000)
    assert 0.93 < np.mean((low < truth) & (truth < high)) < 0.985


@pytest.mark.parametrize("others", [[1, -1, 1], [2.5, 0.1, 7]])
def test_a_group_of_zeros_is_not_certain(others):
    losses, codes = np.append(np.zeros(30), others), np.arange(33) // 30
    assert Intervals.of(losses).means(np.ones(33), codes, 2).high[0] > 0.05


def test_a_time_of_day_reads_as_one():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"time": pd.to_timedelta(rng.integers(24, size=2000), "h")})
    result = gw.stress_test(rng.random(2000) + (frame["time"] > "20:00:00"), frame)
    assert result.regions[0].description == "time > '20:00:00'"


def test_regions_come_worst_first():
    frame, losses = table(8000)
    mild, severe = (frame["age"] > 65).to_numpy(), (frame["age"] <= 20).to_numpy()
    regions = gw.stress_test(losses.clip(max=9) * (1 + 3 * mild + 6 * severe), frame).regions
    assert [region.description for region in regions] == ["age <= 20", "age > 65"]
    assert regions[0].label == "age is at most 20"


@pytest.mark.parametrize("bad", [1, 40])
def test_every_level_of_a_category_is_searched(bad):
    rng = np.random.default_rng(0)
    store = rng.integers(400, size=24_000)
    frame = pd.DataFrame({"store": [f"s{i}" for i in store], "z": rng.normal(size=store.size)})
    top = gw.stress_test(rng.exponential(size=store.size) * (1 + 3 * (store < bad)), frame).regions[
        0
    ]
    assert overlap(top.mask, store < bad) > 0.9
    assert top.select({"store": ["s0", "new", None]}).tolist() == [True, False, False]
    assert len(top.label) < 70


@pytest.mark.parametrize("width", [2, 400])
def test_unrelated_columns_are_named_neither_in_a_region_nor_as_a_change(width):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1000, width))).add_prefix("x")
    result = gw.stress_test(rng.random(1000) * (1 + 4 * (frame["x0"] > 1)), frame)
    assert [change.column for change in result.changes] == ["x0"]
    assert "and" not in result.regions[0].description
