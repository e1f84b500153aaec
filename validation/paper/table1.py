"""Table 1: regression under selection bias."""

from functools import partial

import numpy as np

import gwsolve as gw
from validation.networks import Network
from validation.report import Report, run_alone
from validation.simulations import SelectionBias, joint_graph
from validation.tournament import Run, compete, fitter, linear_methods

COLUMNS = ["minority RMSE", "test RMSE", "parameter error"]
TESTS = (-1.5, -1.7, -1.9, -2.3, -2.7, -3.0)
RECIPE = "recipe, two-stage"


def draw(seed: int, source: SelectionBias, noisy: int = 0, gross: float = 0.0) -> Run:
    rng = np.random.default_rng(seed)
    X, y = source.training(rng)
    y[rng.choice(y.size, noisy, replace=False)] += y.std()
    y += (
        (rng.random(y.size) < gross)
        * rng.choice([-1, 1], y.size)
        * rng.uniform(5, 15, y.size)
        * y.std()
    )
    groups = [source.draw(rng, 1000, r) for r in (1.9, -1.3)]
    minority, *tests = (source.draw(rng, 5000, r) for r in (-1.3, *TESTS))

    def rmse(model: object, data: tuple[np.ndarray, np.ndarray]) -> float:
        return float(np.sqrt(np.mean((model.predict(data[0]) - data[1]) ** 2)))

    def test(model: object) -> list[float]:
        slopes = model.predict(np.eye(10)) - model.predict(np.zeros((1, 10)))
        error = np.linalg.norm(slopes - source.coefficients)
        return [rmse(model, minority), np.mean([rmse(model, data) for data in tests]), error]

    return Run(X, y, joint_graph(X, y), lambda model: -max(rmse(model, g) for g in groups), test)


def check(report: Report) -> None:
    methods, source = linear_methods(gw.DRORegressor, Network()), SelectionBias()
    settings = {
        "Simulation 1": (partial(draw, source=source), 0.50),
        "Simulation 2, 20 noisy labels": (partial(draw, source=source, noisy=20), 0.50),
        "5% gross outliers": (partial(draw, source=source, gross=0.05), 0.52),
    }
    for name, (setting, limit) in settings.items():
        print(f"\n{name}")
        means = compete(report, setting, methods, COLUMNS, 5)
        reached = means[RECIPE][0]
        report.claim(f"the two-stage recipe's minority RMSE is at most {limit}", reached <= limit)
        report.control("so is ERM's", means["ERM"][0] <= limit)
    print("\nSimulation 3, the number of neighbours")
    varied = {
        f"k = {k}": [fitter(gw.DRORegressor(training="two-stage", n_neighbors=k))]
        for k in (5, 20, 100)
    }
    compete(report, partial(draw, source=source), varied, COLUMNS, 5)
    print("\nThe generator as printed: noise of variance 0.5")
    printed = partial(draw, source=SelectionBias(noise=np.sqrt(0.5)))
    compete(
        report,
        printed,
        {name: methods[name] for name in ("ERM", "χ², two-stage", RECIPE)},
        COLUMNS,
        5,
    )


if __name__ == "__main__":
    run_alone(check)
