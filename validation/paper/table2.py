"""Table 2: classification with a spurious attribute, in 300 dimensions."""

from functools import partial

import numpy as np

import gwsolve as gw
from validation.networks import NetworkClassifier
from validation.report import Report, run_alone
from validation.simulations import SpuriousClasses
from validation.tournament import Run, compete, linear_methods

COLUMNS = ["accuracy, r = 0.5", "accuracy, r = 0"]
RECIPE = "recipe, two-stage"


def draw(seed: int, source: SpuriousClasses, flips: float = 0.0) -> Run:
    rng = np.random.default_rng(seed)
    mixing = rng.normal(size=(300, 10))

    def sample(size: int, r: float, flips: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        X, y = source.draw(rng, mixing, size, r, flips)
        return X, (y > 0).astype(int)

    X, y = sample(5000, source.training_r, flips)
    groups, tests = [sample(1000, r) for r in (1, 0)], [sample(5000, r) for r in (0.5, 0)]
    return Run(
        X,
        y,
        gw.knn_graph(X / X.std(axis=0)),
        lambda model: min(model.score(*group) for group in groups),
        lambda model: [model.score(*test) for test in tests],
    )


def check(report: Report) -> None:
    methods = linear_methods(gw.DROClassifier, NetworkClassifier(rate=0.002), ridge=1)
    for flips, limit in ((0.0, 0.75), (0.04, 0.74)):
        print(f"\n{flips:.0%} flipped labels")
        reached = compete(
            report, partial(draw, source=SpuriousClasses(), flips=flips), methods, COLUMNS, 5
        )
        report.claim(
            f"the two-stage recipe reaches {limit} at both", reached[RECIPE].min() >= limit
        )
        report.control("so does ERM", reached["ERM"].min() >= limit)
    print("\nThe generator as printed: variances 1 and 0.3, r = 0.85")
    printed = partial(draw, source=SpuriousClasses(1.0, np.sqrt(0.3), 0.85))
    compete(
        report,
        printed,
        {name: methods[name] for name in ("ERM", "χ², two-stage", RECIPE)},
        COLUMNS,
        5,
    )


if __name__ == "__main__":
    run_alone(check)
