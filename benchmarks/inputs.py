"""The sweep and the flow on harder inputs."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse

import gwsolve as gw
from benchmarks.harness import Instance, Row, best, cloud, number
from gwsolve import GeometricWasserstein as Geometric


def rows(large: int) -> Iterator[Row]:
    rng = np.random.default_rng(4)
    for instance in map(cloud, (100, 10_000, large)):
        size, solve = instance.size, instance.solve
        heavy = rng.standard_t(3, size) ** 2
        yield instance.products("Exact, ess 0.5", partial(solve, Geometric()))
        yield instance.products(
            "Exact, radius 0.5, squared t₃ losses",
            partial(solve, Geometric(radius=0.5), heavy),
        )
        for name, rule in (("radius 0.05", Geometric(radius=0.05)), ("ess 0.5", Geometric())):
            plain, smooth = (
                best(partial(solve, rule.with_params(entropy=beta))) for beta in (0, 0.1)
            )
            yield Row(
                f"Exact, {name}, entropy 0.1",
                size,
                smooth,
                f"{number(smooth / plain)}× that without",
            )
    yield instance.products(
        "Exact, ess 0.5, 0/1 losses", partial(solve, Geometric(), instance.losses > 1.5)
    )
    yield instance.products("Flow, ess 0.5", partial(solve, gw.GradientFlow()))
    for name, graph in _graphs(large, rng):
        other = Instance(graph, rng.normal(size=graph.n_nodes) ** 2)
        yield other.products(f"Exact, ess 0.5, {name}", partial(other.solve, Geometric()))
    for entropy, time in ((0.0, 1000), (0.1, 10)):
        long = cloud(10_000)
        rule = gw.GradientFlow(time=time, entropy=entropy)
        yield long.products(f"Flow, time {time}, entropy {entropy:g}", partial(long.solve, rule))


def _graphs(size: int, rng: np.random.Generator) -> Iterator[tuple[str, gw.Graph]]:
    side = int(size**0.5)
    path = sparse.eye_array(side, k=1)
    grid = sparse.kronsum(path, path, "csr")
    grid.data = rng.uniform(0.3, 3, grid.nnz) * (rng.random(grid.nnz) < 0.75)
    yield "weighted road-like grid", gw.Graph(grid)
    ends = np.repeat(np.arange(size), 3), (size * rng.random(3 * size) ** 2.5).astype(int)
    yield (
        "power-law hubs",
        gw.Graph(sparse.coo_array((np.ones(3 * size, bool), ends), (size, size)).tocsr()),
    )
    yield "duplicate rows", gw.knn_graph(rng.normal(size=(size, 3)).round(1))
