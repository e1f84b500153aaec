"""What every kind of cost offers."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices

#: The arcs in a block: few enough to stay in the cache, and to be soon done after Ctrl-C.
BLOCK_ARCS = 1 << 18


class ArcBlock(NamedTuple):
    """Row ``first + k`` has the arcs ``offsets[k]:offsets[k + 1]``, its own among them.

    Their targets are ``listed``, unless each row has every column in turn. An arc of infinite cost
    is forbidden.
    """

    first: int
    offsets: Indices
    listed: Indices | None
    costs: Floats

    @property
    def targets(self) -> Indices:
        if self.listed is None:
            return np.tile(np.arange(self.offsets[1]), self.offsets.size - 1)
        return self.listed

    @property
    def sources(self) -> Indices:
        return self.first + np.repeat(np.arange(self.offsets.size - 1), np.diff(self.offsets))


class Cost(ABC):
    """The costs between ``size`` samples. Staying is free, and no mass crosses ``strata``."""

    size: int
    strata: Indices | None = None

    @abstractmethod
    def within(self, strata: Indices) -> Self:
        """With every move between two strata forbidden."""

    @abstractmethod
    def between(self, sources: Indices, targets: Indices) -> Floats:
        """The cost of each of some moves that are allowed."""

    @property
    @abstractmethod
    def n_arcs(self) -> int:
        """How many arcs the blocks hold."""

    @abstractmethod
    def block(self, start: int, stop: int) -> ArcBlock:
        """The arcs of some rows."""

    def spans(self) -> list[tuple[int, int]]:
        """Every row, a block at a time."""
        height = max(BLOCK_ARCS * self.size // self.n_arcs, 1)
        return [(start, min(start + height, self.size)) for start in range(0, self.size, height)]


class CompleteCost(Cost):
    """A cost with a value for every pair."""

    @abstractmethod
    def rows(self, start: int, stop: int) -> Floats:
        """Some rows of the matrix, in a new array."""

    @property
    def n_arcs(self) -> int:
        return self.size**2

    def block(self, start: int, stop: int) -> ArcBlock:
        costs = self.rows(start, stop)
        np.fill_diagonal(costs[:, start:stop], 0.0)
        if self.strata is not None:
            costs[self.strata[start:stop, None] != self.strata] = np.inf
        return ArcBlock(start, self.size * np.arange(stop - start + 1), None, costs.ravel())
