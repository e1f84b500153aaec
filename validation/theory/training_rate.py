"""Theorem 3.3: with steps of 1/√K, the mean squared gradient falls as 1/√K, down to a floor."""

import numpy as np

import gwsolve as gw
from validation.report import Report, run_alone

EXACT = gw.GeometricWasserstein(radius=0.1)
INEXACT = gw.GradientFlow(time=0.01)


def check(report: Report) -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100 if report.small else 500, 3))
    y = X @ [1.0, -1.0, 0.5] + 0.5 * X[:, 0] ** 3 + 0.3 * rng.normal(size=len(X))
    graph, counts = gw.knn_graph(X), np.array([16, 64, 256, 1024, 4096][: 4 if report.small else 5])

    def gradient(coefficients: np.ndarray, rule: gw.Rule) -> np.ndarray:
        residuals = X @ coefficients - y
        return X.T @ (gw.reweight(residuals**2 / 2, rule, graph=graph).weights * residuals)

    def mean_square(count: int, rule: gw.Rule) -> float:
        coefficients, total = np.zeros(3), 0.0
        for _ in range(count):
            total += np.sum(gradient(coefficients, EXACT) ** 2)
            coefficients -= 0.3 / np.sqrt(count) * gradient(coefficients, rule)
        return float(total / count)

    exact, inexact = ([mean_square(count, rule) for count in counts] for rule in (EXACT, INEXACT))
    report.table(["K", "exact inner solve", "short flow"], zip(counts, exact, inexact, strict=True))
    rate, control = (float(np.log(y[-2] / y[-1]) / np.log(4)) for y in (exact, inexact))
    report.claim(f"with the exact worst case it falls as K^−{rate:.2f}", rate > 0.45)
    report.control(f"it does with a short flow, as K^−{control:.2f}", control > 0.45)
    curves = {"exact worst case": (counts, exact), "control: short flow": (counts, inexact)}
    report.lines(
        "training_rate",
        curves,
        xscale="log",
        yscale="log",
        xlabel="steps K",
        ylabel="mean squared gradient norm",
    )


if __name__ == "__main__":
    run_alone(check)
