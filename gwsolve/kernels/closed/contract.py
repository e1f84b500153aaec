"""What a closed form is given, and what it gives back."""

from typing import NamedTuple

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels.simd.portable import inlined

#: What a strength is: a radius or CVaR's alpha, a penalty, or an effective sample size.
BOUND, PENALTY, ESS = range(3)
#: Arrays as long as the losses, which a closed form may overwrite.
Work = tuple[Floats, Floats, Floats]


class Request(NamedTuple):
    """The extremes of the losses, and the rule's parameters.

    A ball's divergence is ``factor`` times Cressie and Read's of this ``power``.
    """

    least: float
    largest: float
    kind: int
    strength: float
    power: float
    factor: float


class Outcome(NamedTuple):
    """What comes with the weights; NaN where a rule has none. ``bound`` is what an ess became."""

    divergence: float
    penalty: float
    threshold: float
    bound: float


@inlined
def charge(price: float, amount: float) -> float:
    """Nothing is charged for nothing, or at no price, even where the other is infinite."""
    return price * amount if price and amount else 0.0
