"""The graph as the kernels read it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.arcs import slices
from gwsolve.kernels.formulas import LANES
from gwsolve.kernels.threads import over_chunks
from gwsolve.runtime.caching import cached_property

#: Below this many nodes everything sits in the cache, in any order.
_REORDER_FROM = 4096
#: Within a window this long, nodes are sorted by degree, so that slices need little padding.
_DEGREE_WINDOW = 256
_MAX_SLOTS = 2**32 - 1


def components_of(matrix: sparse.csr_array) -> Indices:
    """A label for each node of a symmetric matrix, from 0 up."""
    from scipy.sparse import csgraph

    # Its strong components are its components, and need no transpose.
    return np.asarray(csgraph.connected_components(matrix, connection="strong")[1])


@dataclass(frozen=True, eq=False)
class Layout:
    """Sliced arcs (see `kernels.formulas`) in a cache-friendly order: node i is sample order[i].

    The conductances are ``scale * weights``, and ``weights`` is ``None`` where all are equal.
    """

    offsets: Indices
    indices: Indices
    weights: Floats | None
    scale: float
    order: Indices
    component: Indices
    n_components: int
    n_arcs: int
    mean_degree: float

    @classmethod
    def of(cls, matrix: sparse.csr_array, component: Indices | None = None) -> "Layout":
        """``component`` is `components_of` the matrix, where the caller has that already."""
        from scipy.sparse import csgraph

        size, matrix = matrix.shape[0], matrix.astype(np.float64, copy=False)
        component = components_of(matrix) if component is None else component
        order = np.arange(size)
        if size >= _REORDER_FROM:
            order = csgraph.reverse_cuthill_mckee(matrix, symmetric_mode=True)
        degrees = np.diff(matrix.indptr)
        window = np.arange(size) // _DEGREE_WINDOW
        order = order[np.argsort(window * size + degrees[order], kind="stable")].astype(np.uint32)
        widths = np.maximum.reduceat(degrees[order], np.arange(0, size, LANES))
        offsets = LANES * np.concatenate([[0], np.cumsum(widths)])
        if offsets[-1] > _MAX_SLOTS:
            raise ValueError(f"graph has {matrix.nnz // 2:,} edges, too many for 32-bit indices")
        largest = float(matrix.data.max()) if matrix.nnz else 1.0
        # A power of two keeps the caller's weights exact.
        equal = bool((matrix.data == largest).all())
        scale = largest if equal else float(np.ldexp(0.5, np.frexp(largest)[1]))
        layout = cls(
            offsets=offsets.astype(np.uint32),
            indices=np.empty(offsets[-1], np.uint32),
            weights=None if equal else np.zeros(offsets[-1]),
            scale=scale,
            order=order,
            component=component[order].astype(np.uint32),
            n_components=int(component.max()) + 1,
            n_arcs=matrix.nnz,
            mean_degree=(matrix.nnz if equal else float((matrix.data / scale).sum())) / size,
        )
        rows = (matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False))
        arguments = (*rows, matrix.data, scale, order, layout.position, *layout.arcs)
        over_chunks(slices.pack, size, *arguments)
        return layout

    @property
    def size(self) -> int:
        return self.order.size

    @property
    def arcs(self) -> tuple[Indices, Indices, Floats | None]:
        """The first three arguments of every graph kernel."""
        return self.offsets, self.indices, self.weights

    @cached_property
    def position(self) -> Indices:
        """The node of each sample: the inverse of ``order``."""
        position = np.empty_like(self.order)
        position[self.order] = np.arange(self.size)
        return position

    def matrix(self, values: Floats | None) -> sparse.csr_array:
        """A SciPy matrix in this node order, from one value an arc; ``None`` stands for ones."""
        values, columns, indptr = slices.unpack(
            self.offsets, self.indices, values, self.size, self.n_arcs
        )
        narrow = np.int32 if self.n_arcs < 2**31 else np.int64
        return sparse.csr_array((values, columns, indptr.astype(narrow)), (self.size, self.size))

    def component_sums(self, values: Floats) -> Floats:
        """For each node, the sum of ``values`` over its component; it broadcasts against them."""
        if self.n_components == 1:
            return values.sum(keepdims=True)
        return np.asarray(np.bincount(self.component, values), np.float64)[self.component]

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
