"""Known groups: Adult's worst group beside equal weights and fairlearn; Bikeshare's worst hour."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from fairlearn.reductions import EqualizedOdds, ErrorRate, ErrorRateParity, ExponentiatedGradient
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import scale
from sklearn.utils.class_weight import compute_sample_weight

import gwsolve as gw
from validation.datasets import Dataset, from_files
from validation.report import Report, run_alone

Answers = Iterator[tuple[str, np.ndarray]]

ADULT_ROWS, BIKESHARE_ROWS = 16_000, 5000
#: For each model: what we wrap, what the others wrap, and the goal for the worst group's accuracy.
MODELS = {
    "boosting": (*[LGBMClassifier(verbose=-1, n_jobs=1)] * 2, 0.80),
    "logistic": (None, LogisticRegression(), 0.78),
}
RMSE_GOAL = -0.25
#: Each step of a reduction costs several fits, so they get this many, on the first split alone.
REDUCTION_STEPS = 10


def split(size: int, training: int, seed: int) -> list[np.ndarray]:
    return np.split(np.random.default_rng(seed).permutation(size), [training])


def reweighted(model: Any, X: Any, y: Any, groups: Any, fresh: Any) -> Answers:
    yield "ordinary", clone(model).fit(X, y).predict(fresh)
    for name, labels in {"balanced classes": y, "equal groups": groups}.items():
        yield name, clone(model).fit(X, y, compute_sample_weight("balanced", labels)).predict(fresh)


def reduced(model: Any, X: Any, y: Any, groups: Any, fresh: Any) -> Answers:
    # Equalised odds would leave the rarer class behind, so its objective balances the classes.
    balanced = ErrorRate(costs={"fp": y.mean(), "fn": 1 - y.mean()})
    for constraint, objective, sensitive in (
        (EqualizedOdds(), balanced, groups // 2),
        (ErrorRateParity(), None, groups),
    ):
        reduction = ExponentiatedGradient(
            model, constraint, objective=objective, max_iter=REDUCTION_STEPS
        )
        reduction.fit(X, y, sensitive_features=sensitive)
        yield f"fairlearn, {type(constraint).__name__}", reduction.predict(fresh, random_state=0)


def adult(report: Report, data: Dataset, seeds: int) -> None:
    frame, y = data.frame, (data.y == ">50K").astype(int)
    groups = (4 * (frame["sex"] == "Male") + 2 * (frame["race"] == "White") + y).to_numpy()
    table = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    for name, (inner, model, goal) in MODELS.items():
        X = pd.DataFrame(scale(data.X)) if inner is None else table
        runs: dict[str, list] = {}
        for seed in range(seeds):
            train, test = split(y.size, ADULT_ROWS, seed)
            given = model, X.iloc[train], y[train], groups[train], X.iloc[test]
            ours = gw.DROClassifier(inner).fit(table.iloc[train], y[train], groups=groups[train])
            answers = dict(chain(reweighted(*given), () if seed else reduced(*given)))
            for method, answer in (answers | {"groups=": ours.predict(table.iloc[test])}).items():
                worst = gw.worst_group_score(y[test], answer, groups[test])
                runs.setdefault(method, []).append([np.mean(answer == y[test]), worst])
        rows = [(key, *np.mean(run, axis=0), np.round(run, 3)[:, 1]) for key, run in runs.items()]
        report.table([f"Adult, {name}", "accuracy", "worst group", "by split"], rows)
        scores = {method: np.array(run)[:, 1] for method, run in runs.items()}
        reached = scores.pop("groups=")
        text = f"the worst group reaches {goal} ({reached.mean():.4f})"
        report.claim(text, reached.mean() >= goal)
        report.control("so it does with equal groups", scores["equal groups"].mean() >= goal)
        is_ahead = all(reached[: each.size].mean() > each.mean() for each in scores.values())
        report.claim("it is ahead of every other method, on the same splits", is_ahead)


def bikeshare(report: Report, data: Dataset, seeds: int) -> None:
    X, y, hours, runs = data.X, data.y.astype(float), data.groups[0], []
    for seed in range(seeds):
        train, test = split(y.size, BIKESHARE_ROWS, seed)
        models = {
            "ordinary": LinearRegression().fit(X[train], y[train]),
            "groups=": gw.DRORegressor().fit(X[train], y[train], groups=hours[train]),
            "the same, χ² at ess 0.2": gw.DRORegressor(rule=gw.ChiSquare(ess=0.2)).fit(
                X[train], y[train], groups=hours[train]
            ),
            "shuffled hours": gw.DRORegressor().fit(
                X[train], y[train], groups=np.random.default_rng(seed).permutation(hours[train])
            ),
        }
        answers = [model.predict(X[test]) for model in models.values()]
        means = [np.mean((answer - y[test]) ** 2) for answer in answers]
        worst = [-gw.worst_group_score(y[test], answer, hours[test]) for answer in answers]
        errors = np.sqrt([means, worst]).T
        runs.append(errors / errors[0] - 1)
    changes = dict(zip(models, np.mean(runs, axis=0), strict=True))
    report.table(["Bikeshare", "RMSE", "worst hour"], [(key, *row) for key, row in changes.items()])
    report.claim("the worst hour's RMSE falls by 25%", changes["groups="][1] <= RMSE_GOAL)
    report.control("so it does with shuffled hours", changes["shuffled hours"][1] <= RMSE_GOAL)


def check(report: Report) -> None:
    for data in from_files(report, ["Bikeshare", "Adult"]):
        (adult if data.is_classes else bikeshare)(report, data, 1 if report.small else 3)


if __name__ == "__main__":
    run_alone(check)
