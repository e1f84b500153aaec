"""The default recipes against the ordinary fit: five paired folds, over three seeds."""

from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gwsolve as gw
from validation.datasets import Dataset, real_sets
from validation.report import Report, run_alone

#: The most that each scheme may cost: per cent of RMSE, and points of accuracy.
LIMITS = {"minimax": (2, 1), "two-stage": (5, 3)}


def errors(model: Any, data: Dataset, seeds: int, X: Any = None) -> np.ndarray:
    """RMSE or error rate: overall, then in the worst group of 100 rows or more of each grouping."""
    runs, X = [], data.X if X is None else X
    for seed in range(seeds):
        predicted = cross_val_predict(
            model, X, data.y, cv=KFold(5, shuffle=True, random_state=seed)
        )
        error = predicted != data.y if data.is_classes else (predicted - data.y) ** 2
        large = [
            [g == value for value in np.unique(g) if (g == value).sum() >= 100] for g in data.groups
        ]
        runs.append([error.mean(), *(max(error[rows].mean() for rows in masks) for masks in large)])
    return np.mean(runs if data.is_classes else np.sqrt(runs), axis=0)


def cost(ours: np.ndarray, plain: np.ndarray, data: Dataset) -> np.ndarray:
    return 100 * (ours - plain if data.is_classes else ours / plain - 1)


def shown(costs: np.ndarray) -> str:
    return " / ".join(f"{value:+.1f}" for value in costs)


def check(report: Report) -> None:
    rows, seeds = [], 1 if report.small else 3
    for data in real_sets(report):
        linear = LogisticRegression(max_iter=1000) if data.is_classes else LinearRegression()
        plain = errors(make_pipeline(StandardScaler(), linear), data, seeds)
        rows.append([data.name, "points" if data.is_classes else "% of RMSE"])
        if data.name == "diabetes":
            harm = cost(errors(gw.DRORegressor(rule=gw.CVaR(0.01)), data, seeds), plain, data)
            limit = LIMITS["two-stage"][0]
            report.control(
                f"diabetes: CVaR at 1% costs at most {limit} ({shown(harm)})", harm.max() <= limit
            )
        for training, limits in LIMITS.items():
            model = (gw.DROClassifier if data.is_classes else gw.DRORegressor)(training=training)
            costs, limit = cost(errors(model, data, seeds), plain, data), limits[data.is_classes]
            report.claim(
                f"{data.name}: {training} costs at most {limit} ({shown(costs)})",
                costs.max() <= limit,
            )
            if (data.name, training) == ("Bikeshare", "minimax"):
                report.claim("the worst hour's RMSE falls by 5%", costs[1] <= -5)
            rows[-1].append(shown(costs))
    report.table(["data", "cost in", *LIMITS], rows)


if __name__ == "__main__":
    run_alone(check)
