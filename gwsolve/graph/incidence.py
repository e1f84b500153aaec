"""The graph's arcs as matrices, for cvxpy forms."""

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats
from gwsolve.graph.graph import Graph


def arc_matrices(graph: Graph | None) -> tuple[sparse.csr_array, sparse.csr_array, Floats]:
    """Node-by-arc indicators of where each arc leaves and enters, and the arcs' conductances."""
    assert graph is not None, "only a rule that sets needs_graph is given one"
    arcs = graph.to_scipy().tocoo()
    shape, ones, index = (arcs.shape[0], arcs.nnz), np.ones(arcs.nnz), np.arange(arcs.nnz)
    leaving, entering = (sparse.csr_array((ones, (end, index)), shape) for end in arcs.coords)
    return leaving, entering, arcs.data
