"""Hypothesis strategies for graphs, losses, base weights and whole problems."""

import math
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

from gwsolve.arguments.arrays import Floats
from gwsolve.graph.graph import Graph


@dataclass(frozen=True, eq=False)
class Example:
    """The arguments of `reweight`, apart from the rule."""

    losses: Floats
    graph: Graph
    base_weights: Floats | None

    def __repr__(self) -> str:
        base = None if self.base_weights is None else self.base_weights.tolist()
        graph = self.graph.to_scipy().toarray().tolist()
        return f"Example(losses={self.losses.tolist()}, graph={graph}, base_weights={base})"


def _uneven(step: int) -> float:
    """Whole numbers, bent so that values tie exactly or not at all, and sums do not coincide."""
    return step + math.sin(step * step) / 3


def _vectors(elements: st.SearchStrategy[float], size: int) -> st.SearchStrategy[Floats]:
    return st.lists(elements, min_size=size, max_size=size).map(np.array)


def losses(size: int) -> st.SearchStrategy[Floats]:
    """Vectors within about ±4: spread out, often tied, or 0/1."""
    return st.one_of(
        _vectors(st.integers(-400, 400).map(lambda step: _uneven(step) / 100), size),
        _vectors(st.integers(0, 3).map(_uneven), size),
        _vectors(st.sampled_from([0.0, 1.0]), size),
    )


def base_weights(size: int, *, zeros: bool = False) -> st.SearchStrategy[Floats]:
    """Weights that are not normalised. With ``zeros`` some, but not all, may be 0."""
    return _vectors(st.integers(0 if zeros else 1, 12).map(_uneven), size).filter(np.any)


@st.composite
def graphs(draw: st.DrawFn, size: int, *, connected: bool = False) -> Graph:
    """A random forest, or tree if ``connected``, plus further edges; with or without weights."""
    nodes = st.integers(0, size - 1)
    parents = [draw(st.integers(0, max(node - connected, 0))) for node in range(size)]
    edges = [*enumerate(parents), *draw(st.lists(st.tuples(nodes, nodes), max_size=size))]
    weights = st.integers(1, 12).map(lambda step: _uneven(step) / 4)
    weights = draw(st.sampled_from([st.just(1.0), weights]))
    matrix = np.zeros((size, size))
    for source, target in edges:
        matrix[source, target] = draw(weights)
    return Graph(np.maximum(matrix, matrix.T))


@st.composite
def examples(
    draw: st.DrawFn, min_size: int = 2, max_size: int = 12, *, connected: bool = False
) -> Example:
    """Losses, a graph and perhaps base weights, on ``min_size`` to ``max_size`` samples."""
    size = draw(st.integers(min_size, max_size))
    graph = draw(graphs(size, connected=connected))
    return Example(draw(losses(size)), graph, draw(st.none() | base_weights(size)))
