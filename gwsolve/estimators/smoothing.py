"""Averages over neighbours, which keep a worst case from chasing single noisy rows."""

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats
from gwsolve.graph.convert import rows_of
from gwsolve.graph.graph import Graph


class Smoother:
    """``rounds`` averages over each node and its neighbours, or those of them with its label."""

    def __init__(
        self, graph: Graph, base: Floats, rounds: int, labels: np.ndarray | None = None
    ) -> None:
        links = graph.to_scipy() + sparse.eye_array(base.size, format="csr")
        rows = rows_of(links)
        links.data = base[links.indices]
        if labels is not None:
            links.data *= labels[rows] == labels[links.indices]
        links.data /= np.bincount(rows, links.data)[rows]
        self.average, self.rounds = links, rounds

    def smooth(self, values: Floats) -> Floats:
        for _ in range(self.rounds):
            values = self.average @ values
        return values

    def spread(self, weights: Floats) -> Floats:
        """The transpose: weights on smoothed losses, as weights on the losses themselves."""
        for _ in range(self.rounds):
            weights = self.average.T @ weights
        return weights


def neighbour_medians(graph: Graph, values: Floats) -> Floats:
    """The upper median over each node and its neighbours."""
    links = graph.to_scipy() + sparse.eye_array(values.size, format="csr")
    around = values[links.indices]
    ranked = around[np.lexsort((around, rows_of(links)))]
    return ranked[(links.indptr[:-1] + links.indptr[1:]) // 2]
