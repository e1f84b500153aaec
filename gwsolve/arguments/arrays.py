"""Array types, and the checks that turn a caller's input into them."""

from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.integer[Any]]

#: A looser ``tol`` saves no steps, and would let the stopping tests pass on nothing.
_LOOSEST_TOL = 0.1


def as_floats(values: Any, name: str) -> Floats:
    """Convert any real array-like to float64, without a copy where none is needed."""
    if hasattr(values, "detach"):
        values = values.detach().cpu().double()
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must be a regular array of numbers: {error}") from None
    if array.dtype.kind == "O":
        for position, value in np.ndenumerate(array):
            if isinstance(value, str | complex) or not hasattr(value, "__float__"):
                raise TypeError(
                    f"{_element(name, position)} is {value!r}, not a real number; "
                    "convert, fill or drop it"
                )
    elif array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}; convert it first")
    return array.astype(np.float64, copy=False)


def require_finite(array: Floats, name: str) -> None:
    finite = np.isfinite(array)
    if not finite.all():
        position = np.unravel_index(np.argmin(finite), array.shape)
        where = f"position {position[0]}" if array.ndim == 1 else f"row {position[0]}"
        raise ValueError(
            f"{name} must be finite, but {_element(name, position)} ({where}) is "
            f"{array[position]}; drop that sample or fill in its value"
        )


def as_vector(values: Any, name: str, size: int | None = None) -> Floats:
    """A finite, non-empty vector in the one memory layout that the kernels are compiled for."""
    vector = as_floats(values, name)
    if vector.ndim != 1:
        raise ValueError(
            f"{name} must be 1-D with one value a sample, but has shape {vector.shape}"
        )
    if vector.size == 0:
        raise ValueError(f"{name} is empty; give at least one sample")
    if size is not None and vector.size != size:
        raise ValueError(f"{name} has {vector.size} values for {size} samples; give one a sample")
    require_finite(vector, name)
    return vector if vector.flags.carray else vector.copy()


def as_distribution(values: Any, name: str, size: int) -> Floats:
    """Non-negative weights scaled to sum to 1. ``None`` is the uniform distribution."""
    if values is None:
        return np.full(size, 1.0 / size)
    weights = as_vector(values, name, size)
    if weights.min() < 0:
        position = int(np.argmax(weights < 0))
        raise ValueError(
            f"{name} must not be negative, but {name}[{position}] (position {position}) is "
            f"{weights[position]}; use 0 to leave a sample out"
        )
    largest = weights.max()
    if largest == 0:
        raise ValueError(f"{name} are all zero; give at least one sample a positive weight")
    weights = weights / largest
    weights /= weights.sum()
    return weights


def require_number(value: Any, name: str, interval: str) -> None:
    """Check a scalar against an interval written like ``"(0, 1]"``."""
    if isinstance(value, bool) or not isinstance(value, float | Real):
        raise TypeError(f"{name} must be a number in {interval}, not {value!r}")
    (low, high), number = _ends(interval), float(value)
    above = number >= low if interval[0] == "[" else number > low
    below = number <= high if interval[-1] == "]" else number < high
    if not (above and below):
        raise ValueError(f"{name} must be in {interval}, but is {value}")


def as_tol(tol: Any) -> float:
    require_number(tol, "tol", "(0, inf)")
    return min(float(tol), _LOOSEST_TOL)


def require_count(value: Any, name: str, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, but is {value}")


def require_choice(value: Any, name: str, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


@cache
def _ends(interval: str) -> tuple[float, ...]:
    return tuple(map(float, interval[1:-1].split(",")))


def _element(name: str, position: tuple[Any, ...]) -> str:
    return f"{name}[{', '.join(map(str, position))}]" if position else name
