"""Between compressed rows and the sliced arcs that `formulas` describes."""

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.formulas import LANES, arcs_of, conductance
from gwsolve.kernels.jit import kernel


@kernel
def pack(
    start: int,
    stop: int,
    indptr: Indices,
    columns: Indices,
    values: Floats,
    scale: float,
    order: Indices,
    position: Indices,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
) -> None:
    """Fill ``indices`` and ``weights`` for a chunk of nodes. Spare lanes repeat the last node."""
    for node in range(start, LANES * ((stop + LANES - 1) // LANES)):
        entry, end = (indptr[order[node]], indptr[order[node] + 1]) if node < stop else (0, 0)
        for arc in range(offsets[node // LANES] + node % LANES, offsets[node // LANES + 1], LANES):
            indices[arc] = position[columns[entry]] if entry < end else min(node, stop - 1)
            if weights is not None:  # noqa: SIM102 - Numba prunes only this exact test
                if entry < end:
                    weights[arc] = values[entry] / scale
            entry += 1


@kernel
def unpack(
    offsets: Indices, indices: Indices, weights: Floats | None, size: int, n_arcs: int
) -> tuple[Floats, Indices, Indices]:
    values, columns = np.empty(n_arcs), np.empty(n_arcs, np.int32)
    indptr = np.zeros(size + 1, np.int64)
    entry = 0
    for node in range(size):
        for arc in arcs_of(offsets, indices, node):
            values[entry], columns[entry] = conductance(weights, arc), indices[arc]
            entry += 1
        indptr[node + 1] = entry
    return values, columns, indptr
