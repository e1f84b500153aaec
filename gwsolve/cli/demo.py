"""``gwsolve demo``: the rules side by side, on a real model's errors."""

import argparse
import subprocess
import sys
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np

import gwsolve as gw
from gwsolve.arguments.arrays import Floats
from gwsolve.cli.progress import stage
from gwsolve.kernels.arcs.gather import hamiltonian
from gwsolve.kernels.cache import is_yet_to_be_stored

_RULES = {
    "Geometric Wasserstein": gw.GeometricWasserstein(ess=0.5),
    "Gradient flow": gw.GradientFlow(ess=0.5),
    "KL": gw.KL(ess=0.5),
    "Chi-square": gw.ChiSquare(ess=0.5),
    "CVaR": gw.CVaR(ess=0.5),
    "Huber": gw.Huber(),
    "Median of means": gw.MedianOfMeans(random_state=0),
}
_SHOWN = ("age", "bmi", "bp")
#: Numba compiles one kernel at a time. So a second process compiles the graph's into the cache.
#: It is spared the collector's passes, and the time to tidy up.
_SOLVE = """
import gc, os
gc.disable()
import gwsolve as gw
gw.reweight([0, 1], gw.GeometricWasserstein(ess=0.8), graph=[[0, 1], [1, 0]])
os._exit(0)
"""


def add_parser(commands: Any) -> argparse.ArgumentParser:
    description = "compare the rules on a model's errors on scikit-learn's diabetes data"
    parser: argparse.ArgumentParser = commands.add_parser(
        "demo", help=description, description=description
    )
    return parser


def run(options: argparse.Namespace) -> None:
    with stage("Solving (the first run also compiles the kernels)"):
        with _compiling_apart():
            from sklearn.datasets import load_diabetes
            from sklearn.linear_model import LinearRegression
            from sklearn.model_selection import cross_val_predict

            from gwsolve.tables import encode_features

            X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
            predicted = cross_val_predict(LinearRegression(), X, y)
            losses = (predicted - y.to_numpy()) ** 2
            solve = partial(gw.reweight, losses, graph=gw.knn_graph(encode_features(X)))
            own = {name: solve(rule) for name, rule in _RULES.items() if not rule.needs_graph}
        results = {name: own.get(name) or solve(rule) for name, rule in _RULES.items()}
    print(f"Linear regression on the diabetes data (Efron et al., 2004): {len(y)} patients,")
    print(
        f"cross-validated RMSE {np.sqrt(losses.mean()):.1f}. How bad could it get under a shift?\n"
    )
    _print_rules(results)
    weight = results["Geometric Wasserstein"].sample_weight
    table = X[list(_SHOWN)].assign(actual=y, predicted=predicted, weight=weight)
    print("\nThe patients who gain most weight in the geometric worst case (1 is unchanged):\n")
    heaviest = table.nlargest(5, "weight").rename_axis(columns="row")
    print(heaviest.to_string(float_format="{:.1f}".format))
    print("\nNext: gwsolve stress FILE --target COLUMN, or gwsolve reweight FILE --loss COLUMN")


def _compiling_apart() -> AbstractContextManager[Any]:
    if not is_yet_to_be_stored(hamiltonian):
        return nullcontext()
    # With -P, nothing is imported from the user's current folder.
    return subprocess.Popen([sys.executable, "-P", "-c", _SOLVE], stderr=subprocess.DEVNULL)


def _print_rules(results: dict[str, gw.Reweighting]) -> None:
    print(f"{'rule':<22}{'RMSE':>7}{'effective size':>16}{'top 5% hold':>13}{'unweighted':>12}")
    for name, result in results.items():
        print(
            f"{name:<22}{np.sqrt(result.risk):>7.1f}{result.ess:>16.0%}"
            f"{_top_share(result.weights):>13.0%}{np.count_nonzero(result.weights == 0):>12}"
        )
    print("\nThe first two move weight only between similar patients. The next three move it")
    print("anywhere. The last two take weight away from outliers.")


def _top_share(weights: Floats) -> float:
    return float(np.sort(weights)[-(weights.size // 20) :].sum())
