"""Timing, inputs and the table's rows."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee

import gwsolve as gw

_LEAST_REPEATS, _MOST_REPEATS = 3, 200
#: A call this long averages over the machine's noise by itself, so it is repeated less.
_LONG_SECONDS, _LONG_REPEATS = 5.0, 1


class Row(NamedTuple):
    case: str
    size: int
    seconds: float
    figure: str

    def __str__(self) -> str:
        time = (
            f"{number(self.seconds * 1e3)} ms" if self.seconds < 1 else f"{number(self.seconds)} s"
        )
        return f"| {self.case} | {self.size:,} | {time} | {self.figure} |"


def once(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best(call: Callable[[], Any], budget: float = 1.0) -> float:
    """After a call to warm up, the least of as many as fit the budget. Peers are timed so too."""
    least = _LONG_REPEATS if once(call) > _LONG_SECONDS else _LEAST_REPEATS
    times: list[float] = []
    while len(times) < least or (sum(times) < budget and len(times) < _MOST_REPEATS):
        times.append(once(call))
    return min(times)


def number(value: float) -> str:
    """Two digits, because timings move by a quarter between runs.

    >>> [number(value) for value in (11_981, 9.97, 2, 0.2345)]
    ['12,000', '10', '2.0', '0.23']
    """
    rounded = f"{value:.1e}"
    return f"{float(rounded):,.{max(1 - int(rounded.partition('e')[2]), 0)}f}"


def faster(case: str, size: int, ours: float, theirs: float, peer: str) -> Row:
    return Row(case, size, ours, f"{number(theirs / ours)}× as fast as {peer}")


def beside(case: str, size: int, seconds: float, without: float) -> Row:
    return Row(case, size, seconds, f"{number(seconds / without)}× that without")


def peak_vectors(call: Callable[[], Any], size: int) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / (8 * size)


@dataclass
class Instance:
    graph: gw.Graph
    losses: np.ndarray

    def __post_init__(self) -> None:
        matrix = self.graph.to_scipy()
        order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
        self.matrix = matrix[order][:, order]
        self.matrix.sort_indices()
        self.order, self.size = order, self.graph.n_nodes

    def solve(self, rule: gw.Rule, losses: Any = None, **options: Any) -> gw.Reweighting:
        return gw.reweight(
            self.losses if losses is None else losses, rule, graph=self.graph, **options
        )

    def products(self, case: str, call: Callable[[], Any]) -> Row:
        """Time a call in SciPy sparse products, on this graph in reverse Cuthill–McKee order."""
        seconds, product = best(call), best(lambda: self.matrix @ self.losses, 0.2)
        return Row(case, self.size, seconds, f"{number(seconds / product)} products")


@cache
def cloud(size: int) -> Instance:
    """Gaussian points with ten neighbours each, and smooth losses plus noise."""
    rng = np.random.default_rng(1)
    return _on_points(rng.normal(size=(size, 3)), rng)


@cache
def cube(size: int) -> Instance:
    """Likewise, on uniform points in four dimensions."""
    rng = np.random.default_rng(2)
    return _on_points(rng.uniform(size=(size, 4)), rng)


def _on_points(points: np.ndarray, rng: np.random.Generator) -> Instance:
    losses = np.sin(2 * points[:, 0]) + points[:, 1] ** 2 / 2 + 0.3 * rng.normal(size=len(points))
    return Instance(gw.knn_graph(points), losses)
