"""Theorem 3.4: an unbounded radius gives KL-DRO's weights, p ∝ q·exp(ℓ/β)."""

import numpy as np
from scipy.linalg import block_diag

import gwsolve as gw
from validation.report import Report, run_alone
from validation.simulations import cloud, l1

ENTROPY = 1.0
#: The radius binds less and less as its multiplier falls.
PENALTIES = np.logspace(1, -5, 7)


def check(report: Report) -> None:
    size = 30 if report.small else 100
    neighbours, losses = cloud(size)
    complete = np.ones((size, size))
    graphs = {
        "complete graph": complete,
        "neighbour graph": neighbours,
        "control: two components": block_diag(complete[10:, 10:], complete[:10, :10]),
    }
    limit = gw.reweight(losses, gw.KL(penalty=ENTROPY)).weights
    rules = [gw.GeometricWasserstein(penalty=penalty, entropy=ENTROPY) for penalty in PENALTIES]
    gaps = {
        name: [
            l1(gw.reweight(losses, rule, graph=graph, tol=1e-6).weights, limit) for rule in rules
        ]
        for name, graph in graphs.items()
    }
    report.table(["penalty", *gaps], zip(PENALTIES, *gaps.values(), strict=True))
    on_complete, on_neighbours, on_split = (values[-1] for values in gaps.values())
    report.claim("on a complete graph the weights tend to KL's", on_complete < 1e-3)
    report.claim("they do on any connected graph", on_neighbours < 1e-3)
    report.control("they do on a graph with two components", on_split < 1e-3)
    curves = {name: (1 / PENALTIES, values) for name, values in gaps.items()}
    report.lines(
        "kl_limit",
        curves,
        xscale="log",
        yscale="log",
        xlabel="1 / penalty",
        ylabel="L1 gap to KL's weights",
    )


if __name__ == "__main__":
    run_alone(check)
