"""The default recipes against the ordinary fit: five paired folds."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gwsolve as gw
from validation.datasets import Dataset, real_sets
from validation.report import Report, run_alone

SCHEMES = ("minimax", "two-stage")
#: The default ``max_cost``: per cent of RMSE, and points of accuracy.
LIMITS = (2, 1)
#: Larger tables are sampled down to this many rows.
MOST_ROWS = 10_000


def errors(model: Any, data: Dataset) -> np.ndarray:
    """RMSE or error rate: overall, then in the worst group of 100 rows or more of each grouping."""
    rows = np.random.default_rng(0).permutation(data.y.size)[:MOST_ROWS]
    y, predicted = data.y[rows], cross_val_predict(model, data.X[rows], data.y[rows], cv=KFold(5))
    error = pd.Series(predicted != y if data.is_classes else (predicted - y) ** 2)
    tables = [error.groupby(group[rows]).agg(["mean", "size"]) for group in data.groups]
    means = [error.mean(), *(table["mean"][table["size"] >= 100].max() for table in tables)]
    return np.array(means) if data.is_classes else np.sqrt(means)


def cost(ours: np.ndarray, plain: np.ndarray, data: Dataset) -> np.ndarray:
    return 100 * (ours - plain if data.is_classes else ours / plain - 1)


def shown(costs: np.ndarray) -> str:
    return " / ".join(f"{value:+.1f}" for value in costs)


def check(report: Report) -> None:
    rows = []
    for data in real_sets(report):
        linear = LogisticRegression(max_iter=1000) if data.is_classes else LinearRegression()
        plain, limit = (
            errors(make_pipeline(StandardScaler(), linear), data),
            LIMITS[data.is_classes],
        )
        rows.append([data.name, "points" if data.is_classes else "% of RMSE"])
        if data.name == "diabetes":
            harm = cost(errors(gw.DRORegressor(rule=gw.CVaR(0.01)), data), plain, data)
            report.control(f"CVaR at 1% costs at most {limit} ({shown(harm)})", harm[0] <= limit)
        for training in SCHEMES:
            model = (gw.DROClassifier if data.is_classes else gw.DRORegressor)(training=training)
            costs = cost(errors(model, data), plain, data)
            text = f"{data.name}: {training} costs at most {limit} ({shown(costs)})"
            report.claim(text, costs[0] <= limit)
            rows[-1].append(shown(costs))
    report.table(["data", "cost in", *SCHEMES], rows)


if __name__ == "__main__":
    run_alone(check)
