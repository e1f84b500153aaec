"""The graph as the kernels read it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from gwsolve.arrays import Floats, Indices

#: Below this many nodes everything sits in the cache, in any order.
_REORDER_FROM = 4096
#: Within a window this long, nodes are sorted by degree, so that loop exits are predictable.
_DEGREE_WINDOW = 256


@dataclass(frozen=True, eq=False)
class Layout:
    """CSR arrays in a cache-friendly node order. Node ``i`` here is sample ``order[i]``.

    The conductances are ``scale * weights``, and ``weights`` is ``None`` where all are equal.
    """

    indptr: Indices
    indices: Indices
    weights: Floats | None
    scale: float
    order: Indices
    component: Indices
    n_components: int

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Layout":
        from scipy.sparse import csgraph

        size = matrix.shape[0]
        order = np.arange(size)
        if size >= _REORDER_FROM:
            order = csgraph.reverse_cuthill_mckee(matrix, symmetric_mode=True)
            degrees = np.diff(matrix.indptr)[order]
            order = order[np.lexsort((degrees, np.arange(size) // _DEGREE_WINDOW))]
            matrix = matrix[order][:, order]
        matrix.sort_indices()
        # On a symmetric matrix strong components are the components, and need no transpose.
        n_components, component = csgraph.connected_components(matrix, connection="strong")
        largest = float(matrix.data.max()) if matrix.nnz else 1.0
        equal = bool((matrix.data == largest).all())
        # A power of two keeps the caller's weights exact.
        scale = largest if equal else float(np.ldexp(0.5, np.frexp(largest)[1]))
        return cls(
            indptr=matrix.indptr.astype(np.uint32),
            indices=matrix.indices.astype(np.uint32),
            weights=None if equal else matrix.data / scale,
            scale=scale,
            order=order.astype(np.uint32),
            component=component.astype(np.uint32),
            n_components=int(n_components),
        )

    @property
    def size(self) -> int:
        return self.order.size

    @property
    def arcs(self) -> tuple[Indices, Indices, Floats | None]:
        """The first three arguments of every graph kernel."""
        return self.indptr, self.indices, self.weights

    @cached_property
    def position(self) -> Indices:
        """The node of each sample: the inverse of ``order``."""
        position = np.empty_like(self.order)
        position[self.order] = np.arange(self.size)
        return position

    @cached_property
    def mean_degree(self) -> float:
        total = self.indices.size if self.weights is None else self.weights.sum()
        return float(total / self.size)

    def matrix(self, values: Floats) -> sparse.csr_array:
        """A SciPy matrix in this node order, with one value an arc."""
        structure = (values, self.indices.view(np.int32), self.indptr.view(np.int32))
        return sparse.csr_array(structure, shape=(self.size, self.size))

    def component_sums(self, values: Floats) -> Floats:
        """For each node, the sum of ``values`` over its component; it broadcasts against them."""
        if self.n_components == 1:
            return values.sum(keepdims=True)
        return np.bincount(self.component, values)[self.component]

    def component_maxima(self, values: Floats) -> Floats:
        """Likewise, the largest of ``values``."""
        if self.n_components == 1:
            return values.max(keepdims=True)
        maxima = np.full(self.n_components, -np.inf)
        np.maximum.at(maxima, self.component, values)
        return maxima[self.component]

    def rescaled(self, mass: Floats, like: Floats) -> Floats:
        """``mass``, scaled so that each component holds as much as it does in ``like``."""
        held = self.component_sums(mass)
        return mass * (self.component_sums(like) / np.where(held > 0, held, 1.0))

    def cleaned(self, mass: Floats, like: Floats) -> Floats:
        """Without the slightly negative masses that an implicit step can leave."""
        return mass if mass.min() >= 0 else self.rescaled(np.maximum(mass, 0.0), like)
