"""Coefficient error against the share of outliers, over that of least squares on the clean rows."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.linear_model import (
    HuberRegressor,
    LinearRegression,
    RANSACRegressor,
    TheilSenRegressor,
)

from gwsolve.robust import RobustWeightedRegressor
from validation.contamination import KINDS, regression
from validation.report import Report, run_alone

SHARES = (0.0, 0.05, 0.1, 0.2, 0.3)
MODELS = {
    "ours, huber": RobustWeightedRegressor(random_state=0),
    "ours, mom": RobustWeightedRegressor("mom", random_state=0),
    "least squares": LinearRegression(),
    "HuberRegressor": HuberRegressor(max_iter=1000),
    "RANSAC": RANSACRegressor(random_state=0),
    "Theil–Sen": TheilSenRegressor(max_subpopulation=1000, random_state=0),
}


def relative_errors(kind: str, share: float, seeds: int) -> np.ndarray:
    errors = []
    for seed in range(seeds):
        X, y, clean, truth = regression(seed, 2000, share, kind)
        fits = [model.fit(X, y) for model in MODELS.values()] + [
            LinearRegression().fit(X[clean], y[clean])
        ]
        errors.append(
            [np.linalg.norm(getattr(fit, "estimator_", fit).coef_ - truth) for fit in fits]
        )
    means = np.mean(errors, axis=0)
    return means[:-1] / means[-1]


def check(report: Report) -> None:
    figure, worst = Figure(figsize=(12, 3.3), layout="constrained"), []
    for axes, kind in zip(figure.subplots(1, 4, sharey=True), KINDS, strict=True):
        ratios = np.array(
            [relative_errors(kind, share, 2 if report.small else 8) for share in SHARES]
        )
        axes.plot(SHARES, ratios, "o-", markersize=4, label=list(MODELS))
        axes.set(title=kind, xlabel="share of outliers", yscale="log")
        worst.append(ratios.max(axis=0))
    figure.axes[0].set_ylabel("error over the clean fit's")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", fontsize=8)
    report.save(figure, "error_curves")
    report.table(
        ["worst ratio", *MODELS], [(kind, *row) for kind, row in zip(KINDS, worst, strict=True)]
    )
    huber, mom, least_squares, *_ = np.max(worst, axis=0)
    report.claim("Huber weighting stays within 1.2 times the clean fit's error", huber <= 1.2)
    report.claim("median of means stays within 1.6 times", mom <= 1.6)
    report.control("least squares does", least_squares <= 1.6)


if __name__ == "__main__":
    run_alone(check)
