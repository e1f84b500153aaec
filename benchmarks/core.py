"""The exact worst case and the flow."""

from collections.abc import Iterator
from functools import partial

import networkx as nx
import numpy as np

import gwsolve as gw
from benchmarks.harness import Instance, Row, best, cloud, cube, faster, number, peak_vectors
from gwsolve import GeometricWasserstein as Geometric


def rows(large: int) -> Iterator[Row]:
    yield _against_cvxpy(cloud(200))
    instance = cloud(large)
    rule = instance.solve(Geometric(ess=0.7)).rule
    yield instance.products("Exact, by radius, ess 0.7", partial(instance.solve, rule))
    for entropy in (0.0, 0.1):
        yield _against_torch(instance, entropy)
    yield _against_torch(cube(large // 5), 0.01, steps=50)
    yield from _stiff_flows()
    long = cloud(large // 10)
    for name, rule in (("Exact", Geometric(ess=0.01)), ("Flow", gw.GradientFlow(time=100))):
        solve = partial(long.solve, rule)
        seconds, vectors = best(solve), peak_vectors(solve, long.size)
        yield Row(f"{name}, memory over a long run", long.size, seconds, f"{vectors:.0f} vectors")


def _stiff_flows() -> Iterator[Row]:
    size = 300
    star = Instance(gw.Graph(nx.star_graph(size - 1)), np.sin(np.arange(size) / size * 20))
    smooth, plain = (
        best(partial(star.solve, gw.GradientFlow(ess=0.05, entropy=beta))) for beta in (0.07, 0)
    )
    case = "Flow on a star, ess 0.05, entropy 0.07"
    yield Row(case, size, smooth, f"{number(smooth / plain)}× that without")
    for instance, time, name in (
        (cube(10_000), 10, "uniform"),
        (cloud(10_000), 1000, "Gaussian"),
    ):
        solve = partial(instance.solve, gw.GradientFlow(time=time, entropy=0.1))
        yield instance.products(f"Flow, time {time}, entropy 0.1, {name} points", solve)


def _against_cvxpy(instance: Instance) -> Row:
    rule = instance.solve(Geometric(ess=0.7)).rule
    truth = instance.solve(rule, tol=1e-7).weights
    results = []
    conic = best(lambda: results.append(instance.solve(rule, solver="cvxpy")))
    conic_error, tol = np.abs(results[0].weights - truth).sum(), 1e-3
    while np.abs(instance.solve(rule, tol=tol).weights - truth).sum() > conic_error:
        tol /= 2
    ours = best(partial(instance.solve, rule, tol=tol))
    case = f"Exact, at cvxpy's L1 error of {conic_error:.0e}"
    return faster(case, instance.size, ours, conic, "cvxpy")


def _against_torch(instance: Instance, entropy: float, steps: int = 20) -> Row:
    import torch

    source, target = (
        torch.from_numpy(end.astype(np.int64)) for end in instance.matrix.tocoo().coords
    )
    weight = torch.from_numpy(instance.matrix.data)
    losses, step = torch.from_numpy(instance.losses[instance.order]), 0.002

    def message_passing() -> torch.Tensor:
        mass = torch.full_like(losses, 1 / instance.size)
        for _ in range(steps):
            potential = losses - entropy * mass.log() if entropy else losses
            flux = step * weight * mass[source] * (potential[target] - potential[source]).relu()
            mass = mass.index_add(0, target, flux).index_add_(0, source, flux, alpha=-1)
        return mass

    rule = gw.GradientFlow(time=steps * step, step=step, entropy=entropy)
    gap = np.abs(instance.solve(rule).weights[instance.order] - message_passing().numpy()).sum()
    if gap > 1e-9:
        raise RuntimeError(f"the two flows differ by {gap}")
    case = f"Flow, {steps} Euler steps, entropy {entropy:g}"
    ours = best(partial(instance.solve, rule))
    return faster(case, instance.size, ours, best(message_passing), "PyTorch")
