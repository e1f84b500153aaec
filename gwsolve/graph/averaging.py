"""Averages over neighbours, which keep a worst case from chasing single noisy rows."""

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats
from gwsolve.graph.convert import rows_of
from gwsolve.graph.graph import Graph
from gwsolve.graph.layout import Layout

#: Halves this close are tied, so that neither rounding nor a negligible edge moves a median.
_TIE = 1e-6


class Smoother:
    """``rounds`` averages over each node and its neighbours, or those of them with its label.

    Each counts by its conductance times its ``base`` weight, which must be positive.
    ``average`` is one round in the graph's own order, where neighbours lie close in memory.
    """

    def __init__(
        self, graph: Graph, base: Floats, rounds: int, labels: np.ndarray | None = None
    ) -> None:
        self.order, self.position = graph.layout.order, graph.layout.position
        links = _neighbourhoods(graph.layout)
        lengths = np.diff(links.indptr)
        links.data *= base[self.order].take(links.indices)
        if labels is not None:
            labels = labels[self.order]
            links.data *= labels.repeat(lengths) == labels[links.indices]
        links.data /= np.add.reduceat(links.data, links.indptr[:-1]).repeat(lengths)
        self.average, self.rounds = links, rounds

    def smooth(self, values: Floats) -> Floats:
        return self._repeated(self.average, values)

    def pull_back(self, weights: Floats) -> Floats:
        """The transpose: weights on smoothed losses, as weights on the losses themselves."""
        return self._repeated(self.average.T, weights)

    def _repeated(self, matrix: sparse.sparray, values: Floats) -> Floats:
        values = values[self.order]
        for _ in range(self.rounds):
            values = matrix @ values
        return values[self.position]


def neighbour_medians(graph: Graph, values: Floats) -> Floats:
    """The upper median over each node and its neighbours, weighted by conductance."""
    links = _neighbourhoods(graph.layout)
    around = values[graph.layout.order][links.indices]
    order = np.lexsort((around, rows_of(links)))
    passed = np.concatenate([[0.0], np.cumsum(links.data[order])])
    halfway = (passed[links.indptr[:-1]] + passed[links.indptr[1:]]) / 2
    return around[order[np.searchsorted(passed[1:], halfway + _TIE)]][graph.layout.position]


def _neighbourhoods(layout: Layout) -> sparse.csr_array:
    """How much each neighbour counts, from 0 to 1, beside 1 for the node itself.

    A node counts as much as its strongest edge, or a typical node's if that is more. So the unit
    of conductance does not matter, and a node that hangs by a thread keeps its own value.
    """
    links = layout.matrix(layout.weights)
    if layout.weights is not None:
        rows, strongest = rows_of(links), np.zeros(layout.size)
        np.maximum.at(strongest, rows, links.data)
        links.data /= np.maximum(strongest, np.median(strongest))[rows]
    return links + sparse.eye_array(layout.size, format="csr")
