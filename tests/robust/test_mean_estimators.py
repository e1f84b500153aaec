import numpy as np
import pytest

import gwsolve as gw
from gwsolve.robust import mean_estimators as means

VALUES = np.random.default_rng(0).standard_cauchy(501)


def test_huber_is_the_rule_at_the_whole_quartile_range():
    reach = np.subtract(*np.percentile(VALUES, [75, 25]))
    assert means.huber(VALUES) == pytest.approx(gw.reweight(VALUES, gw.Huber(reach)).risk, abs=1e-4)


@pytest.mark.parametrize(("values", "mean"), [([0] * 90 + [1] * 10, 0.1 / 9), ([3, 3], 3)])
def test_huber_on_tied_values(values, mean):
    assert means.huber(values) == pytest.approx(mean)


def test_the_three_median_of_means_calls_and_the_rule_agree():
    blocks = means.block_mom(VALUES, 7, 3)
    assert sorted(np.concatenate(blocks)) == list(range(501))
    assert {len(block) for block in blocks} == {33, 34}
    value, index = means.median_of_means_blocked(VALUES, blocks)
    expected = np.median([VALUES[block].mean() for block in blocks])
    rule = gw.reweight(VALUES, gw.MedianOfMeans(7, 3)).risk
    found = [value, VALUES[blocks[index]].mean(), means.median_of_means(VALUES, 7, 3), rule]
    assert found == pytest.approx([expected] * 4)


@pytest.mark.parametrize("seed", range(10))
def test_up_to_k_infinite_values_are_tolerated(seed):
    values = [np.inf, -np.inf, np.inf] + [2.0] * 11
    assert means.median_of_means(values, 3, np.random.RandomState(seed)) == 2


def test_a_column_is_a_vector():
    column = VALUES[:, None]
    assert means.huber(column) == means.huber(VALUES)
    assert means.median_of_means(column, 7, 3) == means.median_of_means(VALUES, 7, 3)
    with pytest.raises(ValueError, match="1-D"):
        means.huber(np.eye(3))


@pytest.mark.parametrize("c", [None, 0.5, 1e4])
@pytest.mark.parametrize("sign", [-1, 1])
def test_huber_takes_an_infinity_as_any_far_value(sign, c):
    infinite, far = (means.huber(np.append(VALUES, sign * v), c) for v in (np.inf, 1e9))
    assert infinite == pytest.approx(far, abs=1e-3 * (c or 1))
    assert means.huber([sign * np.inf] * 2 + [0], c) == sign * np.inf
