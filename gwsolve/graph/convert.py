"""Turn a caller's matrix or networkx graph into a checked symmetric CSR matrix."""

import warnings
from collections.abc import Hashable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats, as_floats

#: Two directions that differ by less than this share do so by rounding, perhaps single precision's.
_SAME_WEIGHT = 1e-3
_PARTS = ("indptr", "indices", "data")


def to_conductances(source: Any, nodes: Sequence[Hashable] | None) -> sparse.csr_array:
    """Symmetric by the larger weight, without self-loops or stored zeros."""
    if hasattr(source, "adj") and hasattr(source, "is_directed"):
        matrix = _from_networkx(source, nodes)
    elif nodes is not None:
        raise ValueError("nodes applies to a networkx graph only; a matrix's rows are the samples")
    else:
        matrix = checked_matrix(source, "graph")
    matrix.data[matrix.indices == rows_of(matrix)] = 0
    mirror = matrix.T.tocsr()
    if not all(np.array_equal(getattr(matrix, part), getattr(mirror, part)) for part in _PARTS):
        _warn_if_uneven(matrix, mirror)
        matrix = matrix.maximum(mirror).tocsr()
    matrix.eliminate_zeros()
    return matrix


def _warn_if_uneven(matrix: sparse.csr_array, mirror: sparse.csr_array) -> None:
    """An edge that is given one way has one weight. One that is given two must lose one."""
    if matrix.data.min(where=matrix.data > 0, initial=np.inf) >= matrix.data.max(initial=0.0):
        return
    rows, columns = (matrix * (1 - _SAME_WEIGHT) > mirror).multiply(mirror).nonzero()
    if rows.size:
        row, column = sorted((rows[0], columns[0]))
        warnings.warn(
            f"a graph is undirected, but its entries [{row}, {column}] and [{column}, {row}] "
            "differ, so both take the larger conductance. For transport that depends on the "
            "direction, give Wasserstein or Sinkhorn the costs as cost=; otherwise make the "
            "matrix symmetric first",
            stacklevel=4,
        )


def to_distances(source: Any) -> sparse.csr_array:
    """One stored entry for each edge, those of length zero included."""
    if sparse.issparse(source):
        return checked_matrix(source, "distances")
    dense = as_floats(source, "distances")
    is_absent = dense == np.inf
    matrix = checked_matrix(np.where(is_absent, 0.0, dense), "distances")
    # Half of a matrix may be given, so a zero counts only if its mirror image is no distance.
    lengths = matrix.maximum(matrix.T).toarray()
    is_zero = (dense == 0) & (lengths == 0)
    np.fill_diagonal(is_zero, False)
    if not is_zero.any() or (not is_absent.any() and _is_padded(lengths, is_zero)):
        return matrix
    ends = np.nonzero(is_zero | ((dense > 0) & ~is_absent))
    return sparse.csr_array((dense[ends], ends), shape=dense.shape)


def _is_padded(lengths: Floats, is_zero: np.ndarray) -> bool:
    """Whether zeros break the triangle inequality by more than any rounding of distances could."""
    rows = np.flatnonzero(is_zero.any(axis=1))
    twins = is_zero[rows].argmax(axis=1)
    return bool(np.abs(lengths[rows] - lengths[twins]).max() > lengths.max() / 2)


def checked_matrix(source: Any, name: str) -> sparse.csr_array:
    """A float64 CSR copy of a square matrix whose entries are finite and not negative."""
    if not sparse.issparse(source):
        source = as_floats(source, name)
    elif source.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {source.dtype}")
    if source.ndim != 2 or source.shape[0] != source.shape[1] or source.shape[0] == 0:
        raise ValueError(
            f"{name} must be a square matrix with a row for each sample, but has shape "
            f"{source.shape}; to build a graph from features, use knn_graph(X)"
        )
    matrix = checked_csr(source, name)
    bad = ~np.isfinite(matrix.data) | (matrix.data < 0)
    if bad.any():
        entry = np.argmax(bad)
        raise ValueError(
            f"{name} entries must be finite and not negative, but {name}[{rows_of(matrix)[entry]}, "
            f"{matrix.indices[entry]}] is {matrix.data[entry]}; correct or remove that edge"
        )
    return matrix


def checked_csr(source: Any, name: str) -> sparse.csr_array:
    """A canonical float64 CSR copy. SciPy itself trusts the indices of compressed formats."""
    try:
        if sparse.issparse(source):
            source = source.copy()
            if hasattr(source, "check_format"):
                source.check_format(full_check=True)
        matrix = sparse.csr_array(source, dtype=np.float64)
    except ValueError as error:
        raise ValueError(f"{name} is a malformed sparse matrix ({error}); rebuild it") from None
    matrix.sum_duplicates()
    return matrix


def rows_of(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored entry."""
    rows = np.arange(matrix.shape[0], dtype=matrix.indices.dtype)
    return np.repeat(rows, np.diff(matrix.indptr))


def _from_networkx(graph: Any, nodes: Sequence[Hashable] | None) -> sparse.csr_array:
    import networkx

    size = graph.number_of_nodes()
    if size == 0:
        raise ValueError("graph has no nodes; give it one for each sample")
    if nodes is None:
        for label in graph:
            if not (isinstance(label, Integral) and 0 <= int(label) < size):
                raise ValueError(
                    f"graph has the node {label!r}, but labels must be the sample positions "
                    f"0…{size - 1}; give the samples' order with Graph(G, nodes=[...])"
                )
        nodes = range(size)
    nodes = list(nodes)
    if len(nodes) != size or set(nodes) != set(graph):
        odd = next(iter(set(nodes) ^ set(graph)), None)
        cause = "a label is repeated" if odd is None else f"{odd!r} is in only one of them"
        raise ValueError(f"nodes must list each node of the graph once, but {cause}")
    for source, target, weight in graph.edges(data="weight", default=1.0):
        if not (isinstance(weight, Real | np.bool_) and 0 <= float(weight) < np.inf):
            raise ValueError(
                f"graph weights must be finite and not negative, but edge ({source!r}, "
                f"{target!r}) has {weight!r}; correct or remove that edge"
            )
    return networkx.to_scipy_sparse_array(graph, nodelist=nodes, dtype=np.float64, format="csr")
