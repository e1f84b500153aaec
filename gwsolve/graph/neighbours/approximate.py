"""Searches that may miss a neighbour, or return −1 or a repeat. Callers check and repair them."""

import os
import threading
import warnings
from contextlib import suppress
from typing import Any

import numba
import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.nearest import offer_tile

_TILE = 1024


class _Descent:
    """Guards Numba's threading layer, which may abort on concurrent calls or after a fork."""

    lock = threading.Lock()
    is_safe = True

    @classmethod
    def after_fork(cls) -> None:
        cls.lock = threading.Lock()
        with suppress(ValueError):
            numba.threading_layer()  # It raises if no layer has started.
            cls.is_safe = False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_Descent.after_fork)


def nn_descent(points: Any, count: int, metric: str, seed: int) -> tuple[Floats, Indices] | None:
    """Each point's nearest, itself included. ``None`` where this process cannot run it safely."""
    if not _Descent.is_safe:
        return None
    if sparse.issparse(points):
        points = sparse.csr_matrix(points)
    with _Descent.lock, warnings.catch_warnings():
        from pynndescent import NNDescent

        warnings.filterwarnings("ignore", "Failed to correctly find")
        # One thread, because its answer changes with the number of threads.
        index = NNDescent(points, metric=metric, n_neighbors=count, random_state=seed, n_jobs=1)
        indices, distances = index.neighbor_graph
    return distances.astype(np.float64), indices


def single_precision(points: Floats, count: int) -> tuple[Floats, Indices]:
    """Each point's nearest others in Euclidean distance, from every pair once, in float32."""
    size, norms = len(points), np.einsum("ij,ij->i", points, points)[:, None]
    # With these two extra columns, one matrix product gives the squared distances.
    rows = np.hstack([points, norms, np.ones_like(norms)], dtype=np.float32)
    columns = np.hstack([-2 * points, np.ones_like(norms), norms], dtype=np.float32)
    squares, worst = np.full((size, count), np.inf, np.float32), np.full(size, np.inf, np.float32)
    indices = np.full((size, count), -1, np.int32)
    for top in range(0, size, _TILE):
        for left in range(top, size, _TILE):
            tile = rows[top : top + _TILE] @ columns[left : left + _TILE].T
            offer_tile(tile, top, left, squares, indices, worst)
    return np.sqrt(np.maximum(squares, 0), dtype=np.float64), indices
