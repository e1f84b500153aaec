"""The sweep and the flow on harder inputs."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.neighbors import kneighbors_graph

import gwsolve as gw
from benchmarks.harness import Instance, Row, beside, best, cloud, cube, number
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
            yield beside(f"Exact, {name}, entropy 0.1", size, smooth, plain)
    yield instance.products(
        "Exact, ess 0.5, 0/1 losses", partial(solve, Geometric(), instance.losses > 1.5)
    )
    yield instance.products("Flow, ess 0.5", partial(solve, gw.GradientFlow()))
    for name, graph in _graphs(large, rng):
        other = Instance(graph, rng.normal(size=graph.n_nodes) ** 2)
        yield other.products(f"Exact, ess 0.5, {name}", partial(other.solve, Geometric()))
    yield from _in_a_cube(cube(3 * large // 10), rng)
    yield _near_duplicates(200)
    yield _longer_path(large // 10)
    for entropy, time in ((0.0, 1000), (0.1, 10)):
        long = cloud(10_000)
        rule = gw.GradientFlow(time=time, entropy=entropy)
        yield long.products(f"Flow, time {time}, entropy {entropy:g}", partial(long.solve, rule))


def _in_a_cube(instance: Instance, rng: np.random.Generator) -> Iterator[Row]:
    solve, heavy = instance.solve, rng.standard_t(3, instance.size) ** 2
    calls = {
        "ess 0.5": partial(solve, Geometric()),
        "radius 0.5, squared t₃ losses": partial(solve, Geometric(radius=0.5), heavy),
        "the radius of ess 0.5, entropy 0.1": partial(
            solve, solve(Geometric()).rule.with_params(entropy=0.1)
        ),
    }
    for case, call in calls.items():
        yield instance.products(f"Exact, {case}, uniform points", call)


def _near_duplicates(size: int) -> Row:
    rng = np.random.default_rng(0)
    points = rng.normal(size=(size, 2))
    points[size // 2 :] = points[: size // 2] + 1e-6 * rng.normal(size=(size // 2, 2))
    graph = gw.Graph.from_distances(kneighbors_graph(points, 10, mode="distance"))
    solve = Instance(graph, rng.exponential(size=size)).solve
    plain, smooth = (best(partial(solve, Geometric(entropy=beta))) for beta in (0, 0.1))
    return beside("Exact, ess 0.5, entropy 0.1, near-duplicate points", size, smooth, plain)


def _longer_path(size: int) -> Row:
    def seconds(size: int) -> float:
        path = Instance(gw.Graph(sparse.eye_array(size, k=1)), np.sin(np.linspace(0, 6, size)))
        return best(partial(path.solve, Geometric()))

    long = seconds(size)
    ratio = f"{number(long / seconds(size // 10))}× a tenth of the nodes"
    return Row("Exact, ess 0.5, smooth losses on a path", size, long, ratio)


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
