"""Two-stage training harms no curved target, and no result hangs on one of its constants."""

from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import numpy as np
from sklearn.linear_model import LinearRegression

import gwsolve as gw
from gwsolve.estimators.recipes import first_stage, two_stage
from validation.paper import table1, table2
from validation.report import Report, run_alone
from validation.simulations import CURVES, SelectionBias, SpuriousClasses, curved
from validation.tournament import Run

#: The constants that bear on each problem. The first is an ``ess``.
CLEAN = [
    *((first_stage, name) for name in ("_ESS", "_TARGET_WEIGHT")),
    *((two_stage, name) for name in ("_CLEARLY", "_STUMPS")),
]
SCREENED = [(first_stage, name) for name in ("_ESS", "_GROSS", "_LOCAL_SCALE")]
CLASSES = [(first_stage, "_LEAST_ESS"), (two_stage, "_CLEARLY")]
PROBLEMS = {
    "Table 1": (partial(table1.draw, source=SelectionBias()), CLEAN),
    "Table 1, gross outliers": (
        partial(table1.draw, source=SelectionBias(), gross=0.05),
        SCREENED,
    ),
    "Table 2": (partial(table2.draw, source=SpuriousClasses()), CLASSES),
    "Table 2, flipped": (partial(table2.draw, source=SpuriousClasses(), flips=0.04), CLASSES),
}
#: The default ``max_cost``.
HARMLESS = 0.02


def results(runs: list[Run]) -> np.ndarray:
    """The table's first two columns, for each seed."""
    kind = gw.DRORegressor if runs[0].y.dtype.kind == "f" else gw.DROClassifier
    return np.array([run.test(kind(training="two-stage").fit(run.X, run.y))[:2] for run in runs])


def sensitivity(report: Report, name: str, draw: Callable[[int], Run], constants: list) -> None:
    runs = [draw(seed) for seed in range(4 if report.small else 10)]
    usual = results(runs)
    spread = usual.std(axis=0, ddof=1)

    def moved(module: object, constant: str, factor: float) -> float:
        """The largest change in a mean result, in units of its spread over the seeds."""
        value = getattr(module, constant)
        with patch.object(module, constant, type(value)(factor * value)):
            return float((np.abs((results(runs) - usual).mean(axis=0)) / spread).max())

    for module, constant in constants:
        change = max(moved(module, constant, factor) for factor in (0.8, 1.2))
        report.claim(f"{name}: {constant} ± a fifth moves it by {change:.2f} spreads", change <= 1)
    module, constant = constants[0]
    change = moved(module, constant, 0.6 / getattr(module, constant))
    report.control(f"nor does {constant} = 0.6 move it ({change:.1f} spreads)", change <= 1)


def harm(model: gw.DRORegressor, curve: str, seeds: int) -> float:
    costs = []
    for rng in map(np.random.default_rng, range(seeds)):
        (X, y), (fresh, truth) = curved(rng, curve, 5000), curved(rng, curve, 50_000)
        errors = (each.fit(X, y).predict(fresh) - truth for each in (model, LinearRegression()))
        costs.append(np.divide(*map(np.linalg.norm, errors)) - 1)
    return float(np.mean(costs))


def check(report: Report) -> None:
    for curve in CURVES:
        cost = harm(gw.DRORegressor(training="two-stage"), curve, 1 if report.small else 3)
        report.claim(f"{curve}: the RMSE rises by at most 2% ({cost:+.1%})", cost <= HARMLESS)
    cost = harm(gw.DRORegressor(training="two-stage", max_cost=np.inf), "wave", 1)
    report.control(f"so it does with no limit on the cost ({cost:+.1%})", cost <= HARMLESS)
    for name, (draw, constants) in PROBLEMS.items():
        sensitivity(report, name, draw, constants)


if __name__ == "__main__":
    run_alone(check)
