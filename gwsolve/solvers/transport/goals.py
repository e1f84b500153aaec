"""What the price of transport is set by: a budget for the cost, or a χ² of the weights."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.numerics.measures import chi_square, inner
from gwsolve.numerics.selection import cut_from_top
from gwsolve.solvers.transport.moves import Moves

#: The search for a χ² starts from the price at which this many times as much mass moves. Moving a
#: share s of the rows makes a χ² of 2s at least, and more as they meet.
_MOVED_PER_CHI_SQUARE, _MOST_MOVED = 0.15, 0.5


class Sources(NamedTuple):
    """The rows that have mass to send."""

    rows: Indices
    masses: Floats


class Steps(NamedTuple):
    """The sources at ``places`` turn from their ``near`` move to the ``far`` below a price."""

    places: Indices
    near: Moves
    far: Moves
    prices: Floats


class Turn(NamedTuple):
    """Every step above ``price`` is taken, and ``share`` of each that is exactly at it."""

    price: float
    share: float


class PriceGoal(Protocol):
    def room(self, sources: Sources, moves: Moves) -> float:
        """How far these moves fall short of the goal. It is negative once they pass it."""

    def turn(self, sources: Sources, moves: Moves, steps: Steps) -> Turn:
        """Where the goal is met, as ``steps`` are taken from ``moves``, highest price first."""

    def on_sample(self) -> "PriceGoal":
        """A goal that a sample of the sources meets at about the same price."""

    def doubt(self, count: int) -> float:
        """How far off that price may be, in logarithm, on a sample of ``count``."""


@dataclass(frozen=True)
class Budget:
    """A bound on the mean cost or, if it ``counts_moves``, on the mass that pays any."""

    radius: float
    counts_moves: bool = False

    def _spent(self, moves: Moves) -> Floats:
        return np.sign(moves.costs) if self.counts_moves else moves.costs

    def room(self, sources: Sources, moves: Moves) -> float:
        return self.radius - inner(sources.masses, self._spent(moves))

    def turn(self, sources: Sources, moves: Moves, steps: Steps) -> Turn:
        room = self.room(sources, moves)
        amounts = sources.masses[steps.places] * (self._spent(steps.far) - self._spent(steps.near))
        cut = cut_from_top(steps.prices, amounts, room)
        taken = min(max(room - cut.above, 0.0), cut.tied)
        return Turn(cut.value, taken / cut.tied if taken else 0.0)

    def on_sample(self) -> PriceGoal:
        return self

    def doubt(self, count: int) -> float:
        # Three standard errors, where costs vary by twice their mean and fall as 1/price².
        return 3 / math.sqrt(count)


@dataclass(frozen=True)
class ChiSquareGoal:
    target: float
    base: Floats

    def _arrivals(self, targets: Indices, masses: Floats) -> Floats:
        return np.asarray(np.bincount(targets, masses, self.base.size), np.float64)

    def room(self, sources: Sources, moves: Moves) -> float:
        return self.target - chi_square(self._arrivals(moves.targets, sources.masses), self.base)

    def turn(self, sources: Sources, moves: Moves, steps: Steps) -> Turn:
        start, masses = self._arrivals(moves.targets, sources.masses), sources.masses[steps.places]

        def excess(shares: np.ndarray) -> float:
            weights = start.copy()
            np.add.at(weights, steps.far.targets, shares * masses)
            np.subtract.at(weights, steps.near.targets, shares * masses)
            return chi_square(weights, self.base) - self.target

        prices = np.unique(steps.prices)[::-1]
        price = prices[bisect_left(prices[:-1], True, key=lambda p: excess(steps.prices >= p) > 0)]
        # The χ² is quadratic in the share.
        above, tied = steps.prices > price, steps.prices == price
        none, half, whole = (excess(above + share * tied) for share in (0.0, 0.5, 1.0))
        if none >= 0 or whole <= 0:
            return Turn(float(price), float(none < 0))
        curve = max(2 * (none - 2 * half + whole), 0.0)
        slope = whole - none - curve
        root = math.hypot(slope, 2 * math.sqrt(-none * curve))
        share = -2 * none / (slope + root) if slope > 0 else (root - slope) / (2 * curve)
        return Turn(float(price), min(share, 1.0))

    def on_sample(self) -> PriceGoal:
        return Budget(min(_MOVED_PER_CHI_SQUARE * self.target, _MOST_MOVED), counts_moves=True)

    def doubt(self, count: int) -> float:
        # A sample does not show how many rows meet.
        return 0.2
