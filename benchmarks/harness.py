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


class Row(NamedTuple):
    case: str
    size: int
    seconds: float
    figure: str
    goal: str = ""

    def __str__(self) -> str:
        time = f"{self.seconds * 1e3:.3g} ms" if self.seconds < 1 else f"{self.seconds:.3g} s"
        return f"| {self.case} | {self.size:,} | {time} | {self.figure} | {self.goal} |"


def once(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best(call: Callable[[], Any], budget: float = 1.0) -> float:
    """The least of as many runs as fit the budget. Only a very long call is not run again."""
    times = [once(call)]
    while (
        len(times) < 200 and (sum(times[1:]) < budget or len(times) < 3) and min(times) < 5 * budget
    ):
        times.append(once(call))
    return min(times)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def faster(case: str, size: int, ours: float, theirs: float, peer: str, goal: str = "") -> Row:
    return Row(case, size, ours, f"{number(theirs / ours)}× as fast as {peer}", goal)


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

    def products(self, case: str, call: Callable[[], Any], goal: str = "") -> Row:
        """Time a call in SciPy sparse products, on this graph in reverse Cuthill–McKee order."""
        seconds, product = best(call), best(lambda: self.matrix @ self.losses, 0.2)
        return Row(case, self.size, seconds, f"{number(seconds / product)} products", goal)


@cache
def cloud(size: int) -> Instance:
    """Gaussian points with ten neighbours each, and smooth losses plus noise."""
    rng = np.random.default_rng(1)
    points = rng.normal(size=(size, 3))
    losses = np.sin(2 * points[:, 0]) + points[:, 1] ** 2 / 2 + 0.3 * rng.normal(size=size)
    return Instance(gw.knn_graph(points), losses)
