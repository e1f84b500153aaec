"""Averages over a graph that leave out each row's own fold."""

from collections.abc import Iterator

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.expected.folds import Folds
from gwsolve.graph.averaging import Smoother
from gwsolve.kernels.products import times_columns
from gwsolve.kernels.threads import over_chunks

#: Averages over these many hops are pooled, so that neither small nor broad patterns are missed.
_HOPS = (1, 2, 4, 8)


class NeighbourMeans:
    """Made once, for any values. It works in the graph's own order, where neighbours lie close."""

    def __init__(self, smoother: Smoother, folds: Folds) -> None:
        self.order, self.position = smoother.order, smoother.position
        self.average = smoother.average
        labels = folds.labels[self.order]
        self.known = labels[:, None] != np.arange(folds.count)
        self.own_fold = folds.count * np.arange(labels.size) + labels
        self.reached = [np.maximum(mass, 1e-300) for mass in self._sums(np.ones(labels.size))]

    def of(self, values: Floats) -> Floats:
        pairs = zip(self._sums(values[self.order]), self.reached, strict=True)
        return np.asarray(sum(sums / mass for sums, mass in pairs))[self.position] / len(_HOPS)

    def _sums(self, values: Floats) -> Iterator[Floats]:
        """At each of the hops. Every fold goes at once, as a column with that fold hidden."""
        sums = (self.known * values[:, None]).ravel()
        spare, matrix = np.empty(sums.size), self.average
        arguments = (matrix.indptr, matrix.indices, matrix.data, self.known.shape[1])
        for hops in range(1, max(_HOPS) + 1):
            over_chunks(times_columns, values.size, *arguments, sums, spare)
            sums, spare = spare, sums
            if hops in _HOPS:
                yield sums.take(self.own_fold)
