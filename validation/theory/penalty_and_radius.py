"""Theorem 3.1: the penalty form solves the radius form at its own radius."""

import numpy as np

import gwsolve as gw
from validation.report import Report, run_alone
from validation.simulations import cloud, l1

PENALTIES = (20.0, 5.0, 2.0, 1.0, 0.5)


def check(report: Report) -> None:
    graph, losses = cloud(12 if report.small else 30)
    rows = []
    for penalty in PENALTIES:
        rule = gw.GeometricWasserstein(penalty=penalty, entropy=0.1)
        charged = gw.reweight(losses, rule, graph=graph, tol=1e-5)
        radius = charged.divergence
        # The radius form comes from its definition, by cvxpy, and so shares no solver.
        ball = gw.reweight(losses, rule.with_params(radius=radius), graph=graph, solver="cvxpy")
        wider = gw.reweight(losses, rule.with_params(radius=1.2 * radius), graph=graph)
        gaps = (l1(other.weights, charged.weights) for other in (ball, wider))
        rows.append((penalty, *gaps, ball.objective - charged.objective, penalty * radius))
    report.table(["penalty", "L1 gap", "at 1.2 × radius", "value gap", "penalty × radius"], rows)
    _, same, wider, value_gaps, charges = zip(*rows, strict=True)
    report.claim("the weights agree to 1e-3", max(same) < 1e-3)
    report.claim("the values differ by penalty × radius", l1(np.array(value_gaps), charges) < 2e-3)
    report.control("the weights agree at 1.2 times the radius", min(wider) < 1e-3)
    report.control("the values are equal, as Equation 7 is printed", min(value_gaps) < 2e-3)
    curves = {"at its own radius": (PENALTIES, same), "control: 1.2 × radius": (PENALTIES, wider)}
    report.lines(
        "penalty_and_radius",
        curves,
        xscale="log",
        yscale="log",
        xlabel="penalty",
        ylabel="L1 gap between the two forms",
    )


if __name__ == "__main__":
    run_alone(check)
