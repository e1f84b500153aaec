"""Transport by a cost, against the linear program, a neighbour graph and NumPy."""

import multiprocessing
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse
from scipy.optimize import brentq, linprog
from scipy.spatial.distance import cdist
from scipy.special import log_softmax

import gwsolve as gw
from benchmarks.harness import Row, best, faster, number, once, peak_vectors

CHECKED, SMALL, RADIUS, EPSILON = 200, 2000, 0.1, 0.3
#: HiGHS is stopped after this long, and the ratio is then a lower bound.
PEER_SECONDS = 40


def problem(size: int, columns: int, noise: float = 0.3) -> tuple[np.ndarray, np.ndarray]:
    """Gaussian points, and smooth losses plus noise."""
    rng = np.random.default_rng(1)
    points = rng.normal(size=(size, columns))
    return points, np.sin(2 * points[:, 0]) + points[:, 1] ** 2 / 2 + noise * rng.normal(size=size)


def on_cloud(losses: np.ndarray, rule: gw.Rule, points: np.ndarray, power: float = 2) -> float:
    """From the bare points, so the time includes their index."""
    return gw.reweight(losses, rule, cost=gw.PointCloud(points, power)).risk


def linear_program(size: int) -> float:
    points, losses = problem(size, 3)
    found = linprog(
        -np.tile(losses, size),
        A_ub=sparse.csr_array(cdist(points, points, "sqeuclidean").reshape(1, -1)),
        b_ub=[size * RADIUS],
        A_eq=sparse.kron(sparse.eye_array(size), np.ones((1, size)), "csr"),
        b_eq=np.ones(size),
    )
    return -found.fun / size


def peer_seconds() -> float:
    """In a process of its own, because HiGHS can pass its time limit by minutes."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        points, losses = problem(CHECKED, 3)
        ours = on_cloud(losses, gw.Wasserstein(radius=RADIUS), points)
        if abs(pool.apply(linear_program, [CHECKED]) - ours) > 1e-7:
            raise RuntimeError("Wasserstein differs from its linear program")
        running = pool.apply_async(linear_program, [SMALL])
        seconds = once(partial(running.wait, PEER_SECONDS))
        if running.ready():
            running.get()  # Raises what the peer did.
        return seconds


def program_rows() -> Iterator[Row]:
    points, losses = problem(SMALL, 3)
    matrix, rule = cdist(points, points, "sqeuclidean"), gw.Wasserstein(radius=RADIUS)
    theirs = peer_seconds()
    peer = (
        "HiGHS" if theirs < PEER_SECONDS else f"HiGHS at least; it was stopped at {PEER_SECONDS} s"
    )
    for name, solve in (
        ("points", partial(on_cloud, losses, rule, points)),
        ("a matrix", partial(gw.reweight, losses, rule, cost=matrix)),
    ):
        yield faster(f"Wasserstein on {name}", SMALL, best(solve), theirs, peer)


def cloud_rows(size: int, columns: int, cases: list[tuple[gw.Rule, float, float]]) -> Iterator[Row]:
    """Each case is a rule, the power of the cost and the noise in the losses."""
    graph = best(partial(gw.knn_graph, problem(size, columns)[0]))
    for rule, power, noise in cases:
        points, losses = problem(size, columns, noise)
        solve = partial(on_cloud, losses, rule, points, power)
        seconds, vectors = best(solve), peak_vectors(solve, size)
        kind = "noisy" if noise else "smooth"
        yield Row(
            f"{rule!r}, {columns} columns, power {power}, {kind} losses",
            size,
            seconds,
            f"{number(seconds / graph)}× the time of `knn_graph`; {number(vectors)} vectors",
        )


def sinkhorn(losses: np.ndarray, points: np.ndarray) -> float:
    reference = log_softmax(-cdist(points, points, "sqeuclidean") / EPSILON, axis=1)
    kernel, shifted = np.exp(reference), losses - losses.max()

    def tilted(rate: float) -> tuple[float, float]:
        scales = np.exp(rate * shifted)
        sums = kernel @ scales
        risk = np.mean(kernel @ (scales * shifted) / sums)
        return risk, rate * risk - np.log(sums).mean()

    return tilted(brentq(lambda rate: tilted(rate)[1] - RADIUS, 0, 10))[0] + losses.max()


def sinkhorn_row() -> Row:
    points, losses = problem(SMALL, 3)
    ours = partial(on_cloud, losses, gw.Sinkhorn(radius=RADIUS, epsilon=EPSILON), points)
    theirs = partial(sinkhorn, losses, points)
    if abs(ours() - theirs()) > 1e-8:
        raise RuntimeError("Sinkhorn differs from its peer")
    return faster("Sinkhorn on points", SMALL, best(ours), best(theirs), "NumPy")


def rows(large: int) -> Iterator[Row]:
    ball, calibrated = gw.Wasserstein(radius=RADIUS), gw.Wasserstein(ess=0.5)
    yield from program_rows()
    yield from cloud_rows(large, 3, [(ball, 2, 0.3), (ball, 1, 0.0), (calibrated, 2, 0.3)])
    yield from cloud_rows(large // 50, 384, [(gw.Wasserstein(radius=100), 2, 0.3)])
    yield sinkhorn_row()
