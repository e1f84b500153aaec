"""The published robust fits of two classic sets, and California housing."""

import numpy as np
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import RobustScaler

from gwsolve.robust import RobustWeightedRegressor
from validation.datasets import from_files, read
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


if __name__ == "__main__":
    run_alone(check)
