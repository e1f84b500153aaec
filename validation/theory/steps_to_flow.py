"""Equation 4 tends to Equation 5: repeated exact steps approach the flow as they shorten."""

import numpy as np

import gwsolve as gw
from validation.report import Report, run_alone
from validation.simulations import cloud, l1

TIME = 0.5
COUNTS = np.array([1, 2, 4, 8, 16, 32, 64, 128])


def check(report: Report) -> None:
    graph, losses = cloud(50 if report.small else 2000)
    flow = gw.reweight(losses, gw.GradientFlow(time=TIME), graph=graph, tol=1e-6).weights

    def gap(count: int, factor: float) -> float:
        weights = None
        for _ in range(count):
            rule = gw.GeometricWasserstein(penalty=factor * count / TIME)
            weights = gw.reweight(losses, rule, graph=graph, base_weights=weights, tol=1e-6).weights
        return l1(weights, flow)

    right, wrong = ([gap(count, factor) for count in COUNTS] for factor in (0.5, 1.0))
    report.table(["steps", "L1 gap", "with penalty 1/τ"], zip(COUNTS, right, wrong, strict=True))
    order, control = (float(np.log2(gaps[-2] / gaps[-1])) for gaps in (right, wrong))
    report.claim(f"with penalty 1/(2τ) the gap falls at first order ({order:.2f})", order > 0.9)
    report.control(f"it does with penalty 1/τ ({control:.2f})", control > 0.9)
    curves = {"penalty 1/(2τ)": (TIME / COUNTS, right), "control: 1/τ": (TIME / COUNTS, wrong)}
    report.lines(
        "steps_to_flow",
        curves,
        xscale="log",
        yscale="log",
        xlabel="step τ",
        ylabel="L1 gap to the flow",
    )


if __name__ == "__main__":
    run_alone(check)
