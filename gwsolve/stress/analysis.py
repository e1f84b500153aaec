"""The stress test's steps."""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from gwsolve.arguments.arrays import as_vector, require_count
from gwsolve.curves import risk_curve
from gwsolve.graph.neighbours.knn import knn_graph
from gwsolve.reweighting import reweight
from gwsolve.rules.cvar import CVaR
from gwsolve.rules.geometric_wasserstein import GeometricWasserstein
from gwsolve.rules.kl import KL
from gwsolve.stress.columns import binned
from gwsolve.stress.geometry import local_means, positions, shift_graph
from gwsolve.stress.regions import capped, find_regions
from gwsolve.stress.result import REPORTED_ESS, StressTest
from gwsolve.tables.features import as_frame

#: The graph is built on a random sample of at most this many rows.
GRAPH_ROWS = 100_000
_CURVE = {"n_points": 12, "min_ess": 0.2}


def stress_test(
    losses: Any,
    X: Any,
    *,
    max_regions: int = 3,
    n_neighbors: int = 10,
    loss_name: str = "loss",
    random_state: Any = 0,
) -> StressTest:
    """Find where a model fails, and how far its mean loss could rise under a shift.

    Parameters
    ----------
    losses
        One a row, from data that the model was not fitted to.
    X
        An array or a data frame, with numeric, categorical, date and missing values.
        Leave out the target, the prediction and identifiers.
    max_regions
        The most regions to report.
    loss_name
        What the report calls the losses.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = {"age": rng.integers(18, 80, 5000), "town": rng.choice(["Ayr", "Ely"], 5000)}
    >>> losses = rng.random(5000) + ((X["age"] > 60) & (X["town"] == "Ely"))
    >>> sorted(stress_test(losses, X).regions[0].description.split(" and "))
    ['age > 60', "town == 'Ely'"]
    """
    require_count(max_regions, "max_regions", 0)
    losses, frame, rng = (
        as_vector(losses, "losses").copy(),
        as_frame(X),
        np.random.default_rng(random_state),
    )
    if len(frame) != losses.size or frame.empty:
        raise ValueError(
            f"X must have a row for each of the {losses.size} losses, and at least one column, "
            f"but has shape {frame.shape}"
        )
    # By name, so that the order of the columns changes no finding.
    names = sorted(frame, key=str.casefold)
    columns = [binned(frame[name]) for name in names]
    found = list(islice(find_regions(losses, columns, rng), max_regions))
    rows = np.sort(rng.permutation(losses.size)[:GRAPH_ROWS])
    relevant = dict.fromkeys(name for region in found for name in region.columns)
    points = positions(frame.iloc[rows][names], relevant)
    graph = knn_graph(points, n_neighbors)
    # What the cap takes off the wild losses stays in the mean, at its base weight.
    tame = capped(losses)[rows]
    tame += losses.mean() - tame.mean()
    local, shuffled = local_means(graph, tame), local_means(graph, rng.permutation(tame))
    options: dict[str, Any] = {"graph": shift_graph(points, n_neighbors, rng), "tol": 1e-2}
    worst = reweight(local, GeometricWasserstein(ess=REPORTED_ESS), **options)
    options |= _CURVE
    curves = {
        "geometric": risk_curve(local, GeometricWasserstein(), **options),
        "shuffled": risk_curve(shuffled, GeometricWasserstein(), **options),
        "kl": risk_curve(losses, KL(), **options),
        "cvar": risk_curve(losses, CVaR(), **options),
    }
    regions = [
        replace(region, shifted_share=float(worst.weights @ region.mask[rows]))
        for region in sorted(found, key=lambda region: -region.mean_loss)
    ]
    return StressTest(regions, curves, worst.weights, rows, losses, frame, loss_name)
