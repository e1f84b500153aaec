import numba
import numpy as np
import pytest

from gwsolve.kernels.simd.elementary import exp_of_negative, log_of_one_plus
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
