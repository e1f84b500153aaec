import numpy as np
import pytest

import gwsolve as gw
from gwsolve.numerics.sorting import falling

DRAWS = {
    "normal": lambda rng, size: rng.normal(size=size),
    "tied": lambda rng, size: rng.integers(-2, 3, size) * rng.choice([-1.0, 1.0], size),
    "a few roundings apart": lambda rng, size: rng.choice([-1, 1], size) + 1e-13 * rng.random(size),
    "subnormal": lambda rng, size: rng.integers(-(10**6), 10**6, size) * 5e-324,
    "huge": lambda rng, size: np.finfo(float).max * (2 * rng.random(size) - 1) ** 3,
    "equal": lambda rng, size: np.zeros(size),
}


@pytest.mark.parametrize("size", [10, 4096, 4097, 300_001])
@pytest.mark.parametrize("draw", DRAWS)
def test_the_order_is_numpys(draw, size):
    values = DRAWS[draw](np.random.default_rng(0), size)
    order, ranked = falling(values)
    assert np.array_equal(ranked, np.sort(values)[::-1])
    assert np.array_equal(values[order], ranked)
    assert np.array_equal(np.sort(order), np.arange(size))


def test_ties_across_chunks_share_their_spectral_weight():
    losses = np.random.default_rng(1).choice([0.0, 1, 2], 400_000, p=[0.2, 0.7, 0.1])
    passed = np.array([0, np.mean(losses > 1), np.mean(losses > 0), 1])
    shares = np.diff(1 - (1 - passed) ** 2)[::-1] / np.bincount(losses.astype(int))
    weights = gw.reweight(losses, gw.Spectral.extremile(2)).weights
    assert np.allclose(weights, shares[losses.astype(int)], rtol=1e-9, atol=0)
