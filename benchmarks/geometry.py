"""Distances, geodesics, curves and the other calls on a graph."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import gwsolve as gw
from benchmarks.harness import Instance, Row, best, cloud, faster, number


def rows(large: int) -> Iterator[Row]:
    for instance in (cloud(200), cloud(large)):
        graph, losses, base = instance.graph, instance.losses, np.ones(instance.size)
        worst = instance.solve(gw.GeometricWasserstein(ess=0.7)).weights
        calls = {
            "Wasserstein": partial(instance.solve, gw.Wasserstein(radius=0.1)),
            "geometric_distance": partial(gw.geometric_distance, base, worst, graph),
            "geodesic, 5 points": partial(gw.geodesic, base, worst, graph, 5),
            "dirichlet_energy": partial(gw.dirichlet_energy, worst, graph),
            "risk_curve, 20 points": partial(
                gw.risk_curve, losses, gw.GeometricWasserstein(), graph=graph
            ),
            "risk_curve of the flow, with weights": partial(
                gw.risk_curve, losses, gw.GradientFlow(), graph=graph, return_weights=True
            ),
        }
        for case, call in calls.items():
            yield instance.products(case, call)
    yield from _started_and_proved(cloud(large))
    yield _gradients(cloud(10_000))
    yield from map(_expression, (200, 5000))


def _started_and_proved(instance: Instance) -> Iterator[Row]:
    losses, solve, rng = instance.losses, instance.solve, np.random.default_rng(0)
    moved = losses + 0.01 * losses.std() * rng.normal(size=losses.size)
    for entropy in (0.0, 0.1):
        rule, case = (
            gw.GeometricWasserstein(entropy=entropy),
            f"Exact, ess 0.5, entropy {entropy:g}",
        )
        near = partial(solve, rule, moved, start=solve(rule))
        yield instance.products(f"{case}, started 1% away", near)
        cold = best(partial(solve, rule))
        for name, options in (
            ("useless start", {"start": solve(rule, rng.permutation(losses))}),
            ("certified", {"certify": True}),
        ):
            yield _beside(
                f"{case}, {name}", losses.size, best(partial(solve, rule, **options)), cold
            )


def _gradients(instance: Instance) -> Row:
    worst = instance.solve(gw.GeometricWasserstein(ess=0.7)).weights
    distance = partial(gw.geometric_distance, np.ones(instance.size), worst, instance.graph)
    seconds = best(partial(distance, return_gradients=True))
    return _beside("geometric_distance, with gradients", instance.size, seconds, best(distance))


def _beside(case: str, size: int, seconds: float, without: float) -> Row:
    return Row(case, size, seconds, f"{number(seconds / without)}× that without")


def _expression(size: int) -> Row:
    import cvxpy as cp

    returns = np.random.default_rng(0).normal(0.01, 0.1, (size, 10))

    def solve(is_ours: bool) -> None:
        holdings, level = cp.Variable(10, nonneg=True), cp.Variable()
        losses = -returns @ holdings
        if is_ours:
            risk = gw.worst_case_expression(losses, gw.CVaR(0.1))
        else:
            risk = level + cp.mean(cp.pos(losses - level)) / 0.1
        cp.Problem(cp.Minimize(risk), [cp.sum(holdings) == 1]).solve(cp.CLARABEL)

    ours, theirs = (best(partial(solve, is_ours)) for is_ours in (True, False))
    return faster("worst_case_expression, CVaR portfolio", size, ours, theirs, "its dual by hand")
