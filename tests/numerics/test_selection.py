import numpy as np
import pytest

from gwsolve.numerics.selection import cut_from_top, quantile

rng = np.random.default_rng(0)
SIZE = 140_001
VALUES = {
    "normal": rng.normal(size=SIZE),
    "sorted": np.arange(SIZE, dtype=float),
    "binary": 1.0 * (rng.random(SIZE) < 0.3),
    "few": np.round(rng.normal(size=SIZE), 1),
}


@pytest.mark.parametrize("amount", [0, 1e-7, 0.013, 0.5, 0.9999, 2])
@pytest.mark.parametrize("values", VALUES.values(), ids=VALUES)
def test_cut_agrees_with_a_sort_under_wild_masses(values, amount):
    mass = np.exp(4 * np.random.default_rng(1).normal(size=SIZE))
    mass /= mass.sum()
    order = np.argsort(-values)
    value = values[order[min(np.searchsorted(np.cumsum(mass[order]), amount), SIZE - 1)]]
    expected = (value, mass[values > value].sum(), mass[values == value].sum())
    assert cut_from_top(values, mass, amount) == pytest.approx(expected)


@pytest.mark.parametrize("size", [1, 2, 10, SIZE - 1])
@pytest.mark.parametrize("values", VALUES.values(), ids=VALUES)
def test_equal_masses_give_numpys_quantiles(values, size):
    for level in (0.25, 0.5, 0.75):
        found = quantile(values[:size], np.full(size, 1 / size), level, 1 / size)
        assert found == pytest.approx(np.quantile(values[:size], level), abs=1e-7)
