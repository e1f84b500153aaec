"""Group labels, as codes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Groups(NamedTuple):
    """Row ``i`` has the label ``labels[codes[i]]``, and every label has a row.

    The labels are sorted, so the order of the rows does not matter. A missing label is ``None``,
    and comes last. With several columns, each label is a tuple.
    """

    codes: NDArray[np.intp]
    labels: list[Any]


def as_groups(values: Any, name: str, size: int) -> Groups:
    """Number the distinct labels of ``size`` rows, or their combinations over several columns.

    Columns come as a frame, a 2-D array, a list of rows, or a list or dict of columns.

    >>> as_groups(["b", None, "a", "b"], "groups", 4)
    Groups(codes=array([1, 2, 0, 1]), labels=['a', 'b', None])
    >>> as_groups([[0, 5], [1, 5], [0, 5]], "groups", 3).labels
    [(0, 5), (1, 5)]
    """
    columns = _columns(values, name, size)
    if not columns:
        raise ValueError(f"{name} has no columns; give a label a sample")
    parts = [_of_column(column, name, size) for column in columns]
    if len(parts) == 1:
        return parts[0]
    codes = parts[0].codes
    for part in parts[1:]:
        codes, labels = _of_numbers(codes * len(part.labels) + part.codes)
    examples = np.empty(len(labels), dtype=np.intp)
    examples[codes] = np.arange(size)
    cells = ([part.labels[code] for code in part.codes[examples]] for part in parts)
    return Groups(codes, list(zip(*cells, strict=True)))


def _columns(values: Any, name: str, size: int) -> list[np.ndarray]:
    if hasattr(values, "items") and (isinstance(values, Mapping) or values.ndim == 2):
        return [_as_array(column) for _, column in values.items()]
    if _is_list_of_columns(values, size):
        return [_as_array(column) for column in values]
    array = _as_array(values)
    if array.ndim == 0:
        raise TypeError(
            f"{name} must hold a label a sample, but is a {type(values).__name__}; "
            "pass the column itself, or a frame of columns"
        )
    return list(array.T) if array.ndim == 2 else [array]


def _is_list_of_columns(values: Any, size: int) -> bool:
    """A list with an item for each sample is a list of rows."""
    return (
        isinstance(values, list | tuple)
        and len(values) != size
        and all(np.iterable(item) and not isinstance(item, str | bytes) for item in values)
    )


def _as_array(values: Any) -> np.ndarray:
    """Without NumPy's casts, which would join 1 with "1", and round long identifiers."""
    if hasattr(values, "detach"):
        return np.asarray(values.detach().cpu())
    if np.ma.isMaskedArray(values):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data.astype(object))
    if isinstance(getattr(values, "dtype", None), np.dtype):
        return np.asarray(values)
    cells = np.asarray(values.astype(object) if hasattr(values, "astype") else values, dtype=object)
    if set(map(type, cells.flat)) in ({int}, {float}, {bool}):
        # Numbers of one kind need no pandas, if NumPy holds them exactly.
        numbers = np.asarray(cells.tolist())
        if numbers.dtype.kind != "f" or type(cells.flat[0]) is float:
            return numbers
    return cells


def _of_column(column: np.ndarray, name: str, size: int) -> Groups:
    if column.ndim != 1:
        raise ValueError(f"{name} must be a label a sample, or a 2-D table of them")
    if column.size != size:
        raise ValueError(f"{name} has {column.size} labels for {size} samples; give one a sample")
    return _of_numbers(column) if column.dtype.kind in "biuf" else _of_objects(column, name)


def _of_numbers(column: np.ndarray) -> Groups:
    if column.dtype.kind == "i" and column.size and 0 <= column.min() <= column.max() < column.size:
        # Counting is several times faster than sorting.
        present = np.bincount(column) > 0
        return Groups((np.cumsum(present) - 1)[column], np.flatnonzero(present).tolist())
    distinct, codes = np.unique(column, return_inverse=True)
    return Groups(codes, [label if label == label else None for label in distinct.tolist()])


def _of_objects(column: np.ndarray, name: str) -> Groups:
    import pandas as pd

    try:
        codes, distinct = pd.factorize(column)
    except TypeError:
        position = next((i for i, cell in enumerate(column) if cell.__hash__ is None), 0)
        raise TypeError(
            f"{name}[{position}] is {column[position]!r}, which cannot be a label; "
            "give every sample a number or a string in each column"
        ) from None
    labels = pd.Index(distinct, tupleize_cols=False).tolist()
    try:
        order = sorted(range(len(labels)), key=labels.__getitem__)
    except TypeError:
        order = sorted(range(len(labels)), key=lambda code: repr(labels[code]))
    # pandas gives a missing label the code −1, which takes the last rank.
    ranks = np.argsort([*order, len(order)])
    return Groups(ranks[codes], [labels[code] for code in order] + [None] * bool((codes < 0).any()))
