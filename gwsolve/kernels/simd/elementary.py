"""The exponential, the logarithm and powers in lanes. The C library's take one float at a time."""

import math

from gwsolve.kernels.simd.lanes import ROUNDER, Lanes, exponent_of, power_of_two, where
from gwsolve.kernels.simd.portable import inlined

#: log 2 in two parts, of which the first has an exact product with any exponent.
_LOG_TWO, _LOG_TWO_REST = 0.6931471803691238, 1.9082149292705877e-10
_PER_LOG_TWO, _ROOT_TWO = 1 / math.log(2), math.sqrt(2)
#: The exponential of anything less rounds to zero.
_UNDERFLOW = -746.0
#: Powers of two are built with this much more exponent, so that a subnormal result has one.
_HEADROOM = 64.0
_LOWERED = 2.0**-_HEADROOM
#: Taylor coefficients of (exp(r) − 1 − r)/r², and of (artanh(s) − s)/s³ in s², to rounding.
_EXP = tuple(1 / math.factorial(order) for order in range(2, 14))
_ARTANH = tuple(1 / order for order in range(3, 27, 2))


@inlined
def _polynomial(c: tuple[float, ...], x: Lanes) -> Lanes:
    """Of twelve coefficients, by Estrin's scheme, whose products do not wait for each other."""
    square = x * x
    fourth = square * square
    low = (c[0] + c[1] * x) + (c[2] + c[3] * x) * square
    middle = (c[4] + c[5] * x) + (c[6] + c[7] * x) * square
    high = (c[8] + c[9] * x) + (c[10] + c[11] * x) * square
    return low + fourth * (middle + fourth * high)


@inlined
def exp_of_negative(x: Lanes) -> Lanes:
    """For x ≤ 0, to a few units in the last place."""
    # Underflow takes a processor a hundred times as long, so it is not left to happen.
    is_zero = x < _UNDERFLOW
    safe = where(is_zero, 0.0, x)
    twos = (safe * _PER_LOG_TWO + ROUNDER) - ROUNDER
    rest = safe - twos * _LOG_TWO - twos * _LOG_TWO_REST
    value = 1.0 + (rest + rest * rest * _polynomial(_EXP, rest))
    return where(is_zero, 0.0, value * power_of_two(twos + _HEADROOM) * _LOWERED)


@inlined
def log_of_one_plus(x: Lanes) -> Lanes:
    """For −1 < x ≤ 0, to a few units in the last place."""
    return log_of_plus(x, 1.0)


@inlined
def log_of_plus(x: Lanes, addend: float) -> Lanes:
    """Likewise, of any sum that is a normal positive float. Its rounding is not lost."""
    whole = addend + x
    return _log_of_sum(whole, x - (whole - addend))


@inlined
def log_of(x: Lanes) -> Lanes:
    """Likewise, for any normal x > 0 up to 2¹⁰²¹."""
    return _log_of_sum(x, 0.0)


@inlined
def _log_of_sum(whole: Lanes, rounding: Lanes) -> Lanes:
    twos = exponent_of(whole * _ROOT_TWO)
    scale = power_of_two(0.0 - twos)
    # (whole + rounding)·scale − 1, without losing the rounding.
    offset = (whole * scale - 1.0) + rounding * scale
    s = offset / (2.0 + offset)
    series = 2.0 * (s + s * s * s * _polynomial(_ARTANH, s * s))
    return twos * _LOG_TWO + (series + twos * _LOG_TWO_REST)


@inlined
def raised(x: Lanes, exponent: float) -> Lanes:
    """For x ≥ 0 and a positive exponent. The last places that it loses grow with its logarithm."""
    twos = exponent_of(x) + 1.0
    log = exponent * (twos * _LOG_TWO + log_of_one_plus(x * power_of_two(0.0 - twos) - 1.0))
    log += exponent * twos * _LOG_TWO_REST
    small = exp_of_negative(where(log > 0.0, 0.0 - log, log))
    return where(x > 0.0, where(log > 0.0, 1.0 / small, small), 0.0)
