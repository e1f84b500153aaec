"""Distances, geodesics, curves and the other calls on a graph."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse

import gwsolve as gw
from benchmarks.harness import Instance, Row, beside, best, cloud, cube, faster, once


def rows(large: int) -> Iterator[Row]:
    middle = cube(3 * large // 10)
    for instance in (cloud(200), middle):
        graph, losses, base = instance.graph, instance.losses, np.ones(instance.size)
        worst = instance.solve(gw.GeometricWasserstein(ess=0.5)).weights
        calls = {
            "Wasserstein": partial(instance.solve, gw.Wasserstein(radius=0.1)),
            "geometric_distance": partial(gw.geometric_distance, base, worst, graph),
            "geodesic, 5 points": partial(gw.geodesic, base, worst, graph, 5),
            "dirichlet_energy": partial(gw.dirichlet_energy, worst, graph),
            "risk_curve, 20 points": partial(
                gw.risk_curve, losses, gw.GeometricWasserstein(), graph=graph
            ),
            "risk_curve, 20 points, with weights": partial(
                gw.risk_curve, losses, gw.GeometricWasserstein(), graph=graph, return_weights=True
            ),
            "risk_curve of the flow, with weights": partial(
                gw.risk_curve, losses, gw.GradientFlow(), graph=graph, return_weights=True
            ),
        }
        for case, call in calls.items():
            yield instance.products(case, call)
    yield from _started_and_proved(middle)
    yield from _boxes(64)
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
            yield beside(
                f"{case}, {name}", losses.size, best(partial(solve, rule, **options)), cold
            )
    heavy = partial(solve, gw.GeometricWasserstein(radius=0.5), rng.standard_t(3, losses.size) ** 2)
    case = "Exact, radius 0.5, squared t₃ losses, certified"
    yield beside(case, losses.size, best(partial(heavy, certify=True)), best(heavy))


def _gradients(instance: Instance) -> Row:
    worst = instance.solve(gw.GeometricWasserstein(ess=0.7)).weights
    distance = partial(gw.geometric_distance, np.ones(instance.size), worst, instance.graph)
    seconds = best(partial(distance, return_gradients=True))
    return beside("geometric_distance, with gradients", instance.size, seconds, best(distance))


def _boxes(side: int) -> Iterator[Row]:
    """POT's distance is the standard one, which ours approaches as the grid gets finer."""
    import ot

    path = sparse.eye_array(side, k=1)
    grid, boxes = gw.Graph(sparse.kronsum(path, path, "csr")), np.zeros((2, side, side))
    near, far = slice(side // 8, 3 * side // 8), slice(5 * side // 8, 7 * side // 8)
    boxes[0, near, near] = boxes[1, far, far] = 1
    a, b = boxes.reshape(2, -1) / boxes[0].sum()
    cells = np.indices((side, side), float).reshape(2, -1).T
    ours, case = best(partial(gw.geometric_distance, a, b, grid)), "geometric_distance, two boxes"
    yield faster(case, a.size, ours, best(lambda: ot.emd2(a, b, ot.dist(cells))), "POT")
    given = best(partial(ot.emd2, a, b, ot.dist(cells)))
    yield faster(case, a.size, ours, given, "POT, given its matrix of costs")
    # POT drops the empty cells, so above it solves on a sixteenth of them.
    a, b = ((mass + 1e-3 / mass.size) / (1 + 1e-3) for mass in (a, b))
    ours = best(partial(gw.geometric_distance, a, b, grid))
    given = once(partial(ot.emd2, a, b, ot.dist(cells), numItermax=10**8))
    yield faster(f"{case} on a faint background", a.size, ours, given, "POT, likewise")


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
