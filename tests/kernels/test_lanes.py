import numba
import numpy as np
import pytest

from gwsolve.kernels.simd.elementary import exp_of_negative, log_of, log_of_one_plus, raised
from gwsolve.kernels.simd.lanes import WIDTH, load, store

rng = np.random.default_rng(0)
SMALL = -(10.0 ** rng.uniform(-300, 0, 5000))


@numba.njit
def apply(is_exp, values, stop, out):
    for i in range(0, stop, WIDTH):
        x = load(values, i, stop, 0.0)
        store(out, i, stop, exp_of_negative(x) if is_exp else log_of_one_plus(x))


@pytest.mark.parametrize(
    ("numpys", "values"),
    [
        (np.exp, [0, -np.inf, -1e300, *SMALL, *rng.uniform(-760, 0, 20_000)]),
        (np.log1p, [0, *SMALL, *-rng.random(20_000), *(2.0 ** -np.arange(54) - 1)]),
    ],
)
def test_elementary_functions_are_right_to_rounding(numpys, values):
    values = np.array(values)
    out = np.full(values.size + WIDTH, 7.0)
    apply(numpys is np.exp, values, values.size, out)
    np.testing.assert_array_max_ulp(out[: values.size], numpys(values), maxulp=4)
    assert (out[values.size :] == 7).all()


@numba.njit
def raise_all(values, exponent, out):
    for i in range(0, out.size, WIDTH):
        store(out, i, out.size, raised(load(values, i, out.size, 0.0), exponent))


@pytest.mark.parametrize("exponent", [0.05, 0.75, 1.5])
def test_powers_are_right_at_every_scale(exponent):
    values = np.array([0, 1, 2, 0.5, 1e-310, *10.0 ** rng.uniform(-190, 190, 5000)])
    raise_all(values, exponent, out := np.empty(values.size))
    np.testing.assert_allclose(out, values**exponent, rtol=3e-13)


@numba.njit
def log_all(values, out):
    for i in range(0, out.size, WIDTH):
        store(out, i, out.size, log_of(load(values, i, out.size, 1.0)))


def test_the_logarithm_is_right_at_every_scale():
    values = np.array([1, 1e307, *10.0 ** rng.uniform(-300, 300, 5000), *rng.uniform(0.5, 2, 5000)])
    log_all(values, out := np.empty(values.size))
    np.testing.assert_array_max_ulp(out, np.log(values), maxulp=4)
