"""Averages over neighbours, which keep a worst case from chasing single noisy rows."""

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats
from gwsolve.graph.convert import rows_of
from gwsolve.graph.graph import Graph

#: Halves this close are tied, so that neither rounding nor a negligible edge moves a median.
_TIE = 1e-6


class Smoother:
    """``rounds`` averages over each node and its neighbours, or those of them with its label.

    Each counts by its conductance times its ``base`` weight, which must be positive.
    """

    def __init__(
        self, graph: Graph, base: Floats, rounds: int, labels: np.ndarray | None = None
    ) -> None:
        links = _neighbourhoods(graph)
        rows = rows_of(links)
        links.data *= base[links.indices]
        if labels is not None:
            links.data *= labels[rows] == labels[links.indices]
        links.data /= np.bincount(rows, links.data)[rows]
        self.average, self.rounds = links, rounds

    def smooth(self, values: Floats) -> Floats:
        for _ in range(self.rounds):
            values = self.average @ values
        return values

    def pull_back(self, weights: Floats) -> Floats:
        """The transpose: weights on smoothed losses, as weights on the losses themselves."""
        for _ in range(self.rounds):
            weights = self.average.T @ weights
        return weights


def neighbour_medians(graph: Graph, values: Floats) -> Floats:
    """The upper median over each node and its neighbours, weighted by conductance."""
    links = _neighbourhoods(graph)
    around = values[links.indices]
    order = np.lexsort((around, rows_of(links)))
    passed = np.concatenate([[0.0], np.cumsum(links.data[order])])
    halfway = (passed[links.indptr[:-1]] + passed[links.indptr[1:]]) / 2
    return around[order[np.searchsorted(passed[1:], halfway + _TIE)]]


def _neighbourhoods(graph: Graph) -> sparse.csr_array:
    """How much each neighbour counts, from 0 to 1, beside 1 for the node itself.

    A node counts as much as its strongest edge, or a typical node's if that is more. So the unit
    of conductance does not matter, and a node that hangs by a thread keeps its own value.
    """
    links = graph.to_scipy()
    rows = rows_of(links)
    strongest = np.zeros(graph.n_nodes)
    np.maximum.at(strongest, rows, links.data)
    links.data /= np.maximum(strongest, np.median(strongest))[rows]
    return links + sparse.eye_array(graph.n_nodes, format="csr")
