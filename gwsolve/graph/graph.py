"""The public graph type."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from gwsolve.graph.convert import rows_of, to_conductances, to_distances
from gwsolve.graph.layout import Layout


class Graph:
    """An undirected graph over the samples, converted once for reuse.

    Parameters
    ----------
    source
        A SciPy sparse or dense matrix of conductances, a networkx graph (attribute ``weight``),
        or a `Graph`. The larger a conductance, the cheaper it is to move mass along that edge.
        Directed input is made symmetric by the larger weight, with a warning if an edge has two
        that differ; ``reweight(..., cost=)`` keeps directions. Self-loops and zeros are dropped.
    nodes
        The networkx labels in sample order. Not needed where the labels are 0…n−1.

    Examples
    --------
    >>> Graph([[0, 1, 0], [0, 0, 2], [0, 0, 0]])
    Graph(n_nodes=3, n_edges=2, n_components=1)
    """

    layout: Layout

    def __init__(self, source: Any, nodes: Sequence[Hashable] | None = None) -> None:
        if isinstance(source, Graph) and nodes is None:
            self.layout = source.layout
        elif isinstance(source, Layout):
            self.layout = source
        else:
            self.layout = Layout.of(to_conductances(source, nodes))

    @classmethod
    def from_distances(cls, distances: Any) -> "Graph":
        """Build a graph with conductance ``1 / distance²`` from a matrix of distances.

        A zero joins duplicates, and counts as the smallest positive distance. There is no edge
        where a sparse matrix stores nothing, or where a dense one holds ``inf``. A dense matrix
        may also be padded with zeros, as by ``toarray()``: its zeros are no edges if they stand
        between rows that cannot be duplicates, because their distances to a third row differ
        by more than half of the largest distance.

        >>> float(Graph.from_distances([[0, 0.5], [0.5, 0]]).to_scipy()[0, 1])
        4.0
        """
        matrix = to_distances(distances)
        lengths = matrix.data[(matrix.data > 0) & (matrix.indices != rows_of(matrix))]
        if lengths.size and not 1e-150 < lengths.min() <= lengths.max() < 1e150:
            raise ValueError("distances must lie between 1e-150 and 1e150; rescale them")
        matrix.data = np.maximum(matrix.data, lengths.min() if lengths.size else 1.0) ** -2.0
        return cls(matrix)

    @property
    def n_nodes(self) -> int:
        """One a sample."""
        return self.layout.size

    @property
    def n_edges(self) -> int:
        """Each pair of joined nodes counts once."""
        return self.layout.n_arcs // 2

    @property
    def n_components(self) -> int:
        """No weight can move between two components."""
        return self.layout.n_components

    def to_scipy(self) -> sparse.csr_array:
        """The symmetric matrix of conductances, in sample order."""
        layout = self.layout
        matrix = layout.matrix(layout.weights)[layout.position][:, layout.position]
        matrix.data *= layout.scale
        matrix.sort_indices()
        return matrix

    def to_networkx(self) -> Any:
        """A networkx graph on the nodes 0…n−1, with the conductances as ``weight``."""
        import networkx

        return networkx.from_scipy_sparse_array(self.to_scipy())

    def subgraph(self, keep: Any) -> "Graph":
        """The graph on the samples that a boolean mask or an index array selects."""
        return Graph(self.to_scipy()[keep][:, keep])

    @property
    def shape(self) -> tuple[int]:
        """One item a sample, which tells cross-validation to cut the graph with the rows."""
        return (self.n_nodes,)

    def __getitem__(self, keep: Any) -> "Graph":
        """`subgraph`. scikit-learn asks for it as ``graph[rows, ...]``."""
        return self.subgraph(keep[0] if isinstance(keep, tuple) else keep)

    #: Without this, Python would iterate by indexing.
    __iter__ = None

    def __repr__(self) -> str:
        return (
            f"Graph(n_nodes={self.n_nodes}, n_edges={self.n_edges}, "
            f"n_components={self.n_components})"
        )


def as_graph(source: Any, size: int) -> Graph:
    """Convert ``source`` unless it is a `Graph`, and check that it has one node a sample."""
    graph = source if isinstance(source, Graph) else Graph(source)
    if graph.n_nodes != size:
        raise ValueError(
            f"graph has {graph.n_nodes} nodes but there are {size} samples; "
            "build the graph on the same rows, in the same order"
        )
    return graph
