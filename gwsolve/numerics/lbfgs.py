"""The two-loop recursion of L-BFGS (Nocedal, 1980)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gwsolve.arguments.arrays import Floats


class Secant(NamedTuple):
    """A step, the change that it made to the gradient, and their positive inner product."""

    move: Floats
    response: Floats
    curvature: float


def inverse_hessian_times(
    vector: Floats,
    secants: Sequence[Secant],
    initial: Callable[[Floats], Floats],
    inner: Callable[[Floats, Floats], float],
) -> Floats:
    """Apply the inverse Hessian that ``secants``, oldest first, make of an ``initial`` one."""
    vector, shares = vector.copy(), []
    for secant in reversed(secants):
        shares.append(inner(secant.move, vector) / secant.curvature)
        vector -= shares[-1] * secant.response
    vector = initial(vector)
    for secant, share in zip(secants, reversed(shares), strict=True):
        vector += (share - inner(secant.response, vector) / secant.curvature) * secant.move
    return vector
