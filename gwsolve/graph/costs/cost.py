"""What every kind of cost offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices

#: The arcs in a block: few enough to stay in the cache, and to be soon done after Ctrl-C.
BLOCK_ARCS = 1 << 18


class ArcBlock(NamedTuple):
    """Row ``first + k`` has the arcs ``offsets[k]:offsets[k + 1]``, its own among them.

    An arc of infinite cost is forbidden.
    """

    first: int
    offsets: Indices
    targets: Indices
    costs: Floats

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
    def blocks(self) -> Iterator[ArcBlock]:
        """Every arc, a few rows at a time."""


class CompleteCost(Cost):
    """A cost with a value for every pair."""

    @abstractmethod
    def rows(self, start: int, stop: int) -> Floats:
        """Some rows of the matrix, in a new array."""

    @property
    def n_arcs(self) -> int:
        return self.size**2

    def blocks(self) -> Iterator[ArcBlock]:
        height = min(max(BLOCK_ARCS // self.size, 1), self.size)
        targets = np.tile(np.arange(self.size), height)
        for start in range(0, self.size, height):
            costs = self.rows(start, stop := min(start + height, self.size))
            np.fill_diagonal(costs[:, start:stop], 0.0)
            if self.strata is not None:
                costs[self.strata[start:stop, None] != self.strata] = np.inf
            offsets = self.size * np.arange(stop - start + 1)
            yield ArcBlock(start, offsets, targets[: costs.size], costs.ravel())
