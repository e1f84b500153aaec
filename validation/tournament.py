"""Every method gets four strengths, is tuned on validation data, and runs on fresh seeds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

import gwsolve as gw
from validation.report import Report

ESS = (0.7, 0.3, 0.1, 0.03)
PENALTIES = (30.0, 3.0, 0.3, 0.03)
RULES = {
    "KL": gw.KL(),
    "χ²": gw.ChiSquare(),
    "flow": gw.GradientFlow(),
    "exact": gw.GeometricWasserstein(),
}
#: No reported run uses this seed.
TUNING_SEED = 1000


@dataclass(eq=False)
class Run:
    """``validate`` is a model's score on its worst group. ``test`` gives the table's row."""

    X: np.ndarray
    y: np.ndarray
    graph: gw.Graph
    validate: Callable[[Any], float]
    test: Callable[[Any], list[float]]


Fitter = Callable[[Run], Any]


def fitter(model: Any, has_graph: bool = False) -> Fitter:
    return lambda run: model.fit(run.X, run.y, **({"graph": run.graph} if has_graph else {}))


def linear_methods(estimator: Any, network: Any, **options: Any) -> dict[str, list[Fitter]]:
    methods = {
        "ERM": [fitter(estimator(rule=gw.KL(radius=0), **options))],
        "WDRO": [fitter(clone(network).set_params(penalty=penalty)) for penalty in PENALTIES],
    }
    for training in ("minimax", "two-stage"):
        for name, rule in RULES.items():
            models = [
                estimator(rule=rule.with_params(ess=ess), training=training, max_iter=20, **options)
                for ess in ESS
            ]
            methods[f"{name}, {training}"] = [fitter(model, True) for model in models]
    return methods | {
        f"recipe, {scheme}": [fitter(estimator(training=scheme))]
        for scheme in ("minimax", "two-stage")
    }


def compete(
    report: Report,
    draw: Callable[[int], Run],
    methods: dict[str, list[Fitter]],
    columns: list[str],
    seeds: int,
) -> dict[str, np.ndarray]:
    """Print each method's mean ± standard deviation over the seeds, and return the means."""
    tuning, runs = draw(TUNING_SEED), [draw(seed) for seed in range(2 if report.small else seeds)]
    results = {}
    for name, fitters in methods.items():
        best = (
            fitters[0]
            if len(fitters) == 1
            else max(fitters, key=lambda fit: tuning.validate(fit(tuning)))
        )
        results[name] = np.array([run.test(best(run)) for run in runs])
    cells = {
        name: [f"{x.mean():.3f} ± {x.std():.3f}" for x in scores.T]
        for name, scores in results.items()
    }
    report.table(["method", *columns], [(name, *row) for name, row in cells.items()])
    return {name: scores.mean(axis=0) for name, scores in results.items()}
