"""A sparse matrix times a few columns. SciPy's product takes them one value at a time."""

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.formulas import span
from gwsolve.kernels.jit import gather_kernel
from gwsolve.kernels.simd.lanes import WIDTH, each, load, store


@gather_kernel
def times_columns(
    start: int,
    stop: int,
    indptr: Indices,
    indices: Indices,
    data: Floats,
    width: int,
    columns: Floats,
    out: Floats,
) -> None:
    """``columns`` and ``out`` are flat, with ``width`` values a row."""
    for row in span(start, stop):
        for first in range(0, width, WIDTH):
            total = each(0.0)
            for entry in span(indptr[row], indptr[row + 1]):
                at = width * indices[entry]
                total += data[entry] * load(columns, at + first, at + width, 0.0)
            store(out, width * row + first, width * (row + 1), total)
