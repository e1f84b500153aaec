"""Theorem 3.2: the flow's shortfall from the exact worst case at its own radius tends to 0."""

import numpy as np

import gwsolve as gw
from validation.report import Report, run_alone
from validation.simulations import cloud

TIMES = (0.01, 0.05, 0.2, 1.0, 4.0, 16.0, 64.0, 512.0, 8192.0)


def error_rate(graph: gw.Graph, losses: np.ndarray, time: float, entropy: float) -> float:
    flow = gw.reweight(losses, gw.GradientFlow(time=time, entropy=entropy), graph=graph, tol=1e-5)
    radius = gw.geometric_distance(np.ones(losses.size), flow.weights, graph, tol=1e-4) ** 2
    rule = gw.GeometricWasserstein(radius=radius, entropy=entropy)
    exact = gw.reweight(losses, rule, graph=graph, tol=1e-4)
    return (exact.objective - flow.objective) / (exact.objective - losses.mean())


def check(report: Report) -> None:
    graph, losses = cloud(30 if report.small else 60)
    rates, plain = ([error_rate(graph, losses, time, beta) for time in TIMES] for beta in (0.5, 0))
    report.table(["time", "entropy 0.5", "entropy 0"], zip(TIMES, rates, plain, strict=True))
    report.claim("the flow never beats the exact worst case", min(rates + plain) > -1e-3)
    report.claim("with entropy the rate tends to 0", rates[-1] < max(rates) / 10)
    report.control("it falls from the start, as its bound does", max(np.diff(rates)) < 1e-3)
    report.control("it tends to 0 without entropy", plain[-1] < max(plain) / 10)
    curves = {"entropy 0.5": (TIMES, rates), "control: no entropy": (TIMES, plain)}
    report.lines(
        "error_rate",
        curves,
        xscale="log",
        xlabel="time",
        ylabel="share of the gain that the flow misses",
    )


if __name__ == "__main__":
    run_alone(check)
