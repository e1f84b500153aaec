"""The published robust fits of two classic sets, and California housing."""

import numpy as np
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import RobustScaler

from gwsolve.robust import RobustWeightedRegressor
from validation.datasets import Dataset, from_files, read
from validation.outliers.error_curves import MODELS
from validation.report import Report, run_alone

#: MM-estimates, the intercept first.
PUBLISHED = {"starsCYG.csv": [-4.97, 2.25], "stackloss.csv": [-41.5, 0.94, 0.58, -0.11]}


def check(report: Report) -> None:
    for file, expected in PUBLISHED.items():
        if (frame := read(report, file)) is not None:
            fit = RobustWeightedRegressor(random_state=0).fit(frame.iloc[:, :-1], frame.iloc[:, -1])
            found = np.append(fit.intercept_, fit.coef_)
            report.claim(
                f"{file}: {found.round(2)} is within 3% of {expected}",
                np.allclose(found, expected, 0.03),
            )
    for data in from_files(report, ["California"]):
        # The peers need scaled features, and no redundant dummy.
        X, folds = (
            RobustScaler().fit_transform(data.X[:, :-1]),
            KFold(5, shuffle=True, random_state=0),
        )
        errors = {
            name: int(np.median(np.abs(cross_val_predict(model, X, data.y, cv=folds) - data.y)))
            for name, model in MODELS.items()
        }
        report.table(["model", "median absolute error, dollars"], errors.items())
        report.claim("ours beats least squares", errors["ours, huber"] < errors["least squares"])
        _slipped_decimals(report, data)


def _slipped_decimals(report: Report, data: Dataset) -> None:
    """Each numeric column in turn is ten times too large in 2% of the rows."""
    X, rows = data.X, {}
    is_dirty = np.random.default_rng(0).random(len(X)) < 0.02
    for column, name in enumerate(data.frame.select_dtypes("number")):
        slipped = X.copy()
        slipped[is_dirty, column] *= 10
        ours, plain = (MODELS[m].fit(slipped, data.y) for m in ("ours, huber", "least squares"))
        dropped = (np.mean(~ours.inlier_mask_[part]) for part in (is_dirty, ~is_dirty))
        rows[name] = (*dropped, ours.score(X, data.y), plain.score(X, data.y))
    header = ["column", "dirty dropped", "clean dropped", "R² on the true rows", "least squares'"]
    report.table(header, [(name, *row) for name, row in rows.items()])
    _, clean, ours, plain = np.transpose(list(rows.values()))
    report.claim("fewer clean rows are dropped than there are dirty ones", clean.max() < 0.02)
    report.claim("no slipped column costs 0.01 of R²", np.ptp(ours) < 0.01)
    report.control("nor does it cost least squares that", np.ptp(plain) < 0.01)


if __name__ == "__main__":
    run_alone(check)
