"""The shift that moves weight only between similar rows."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import PCA

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.curves import RiskCurve, risk_curve
from gwsolve.graph.graph import Graph
from gwsolve.rules.geometric_wasserstein import GeometricWasserstein
from gwsolve.stress.findings import Band
from gwsolve.stress.regions.space import Space
from gwsolve.stress.shifts import Shifts
from gwsolve.tables.features import encode_features

#: The graph is built on a random sample of at most this many rows.
GRAPH_ROWS = 100_000
#: In few dimensions a tree finds the neighbours quickly.
_DIMENSIONS = 5
#: Beside the columns that bear on the loss, all others together get this share of their variance.
_BACKGROUND = 0.1
#: In standard deviations of a column. It lets weight pass between categories.
_BLUR = 0.4


def geometric_curve(shifts: Shifts, relevant: Collection[str]) -> tuple[RiskCurve, Band]:
    """The geometric worst case of the expected losses, measured on the rows' own."""
    study = shifts.study
    rows = study.rng.permutation(study.base.size)[:GRAPH_ROWS]
    rows = rows[np.argsort(study.folds.labels[rows], kind="stable")]
    if study.space is None:
        points = _positions(study.frame.iloc[rows], relevant)
        space, places = (
            Space(points + study.rng.normal(0, _BLUR, points.shape)),
            np.arange(rows.size),
        )
    else:
        space, places = study.space, rows
    curve = risk_curve(
        shifts.sign * study.expected[rows],
        GeometricWasserstein(),
        graph=_fold_by_fold(space, places, study.folds.labels[rows], study.n_neighbors),
        base_weights=study.base[rows],
        hold=None if study.rows.strata is None else study.rows.strata[rows],
        n_points=10,
        min_ess=0.2,
        return_weights=True,
        tol=1e-2,
    )
    assert curve.weights is not None
    estimates, weights = [], np.zeros(study.base.size)
    for weights[rows] in curve.weights:
        estimates.append(shifts.measured(weights, study.expected))
    risk, low, high = np.array(estimates).T
    # A sample's mean differs a little from that of all the rows.
    offset = study.intervals.mean(study.base).mean - risk[0]
    measured = RiskCurve(curve.strength, curve.divergence, risk + offset, curve.ess)
    return measured, Band(low + offset, high + offset)


def _fold_by_fold(space: Space, places: Indices, folds: Indices, n_neighbors: int) -> Graph:
    """No edge joins two folds, since a neighbour's expected loss would have seen a row's own."""
    parts = np.split(places, np.flatnonzero(np.diff(folds)) + 1)
    return Graph(sparse.block_diag([space.graph(n_neighbors, part).to_scipy() for part in parts]))


def _positions(frame: pd.DataFrame, relevant: Collection[str]) -> Floats:
    """Irrelevant columns would make strangers of like rows, so they count for little."""
    near, far = (
        encode_features(part)
        for part in (frame[list(relevant)], frame.drop(columns=list(relevant)))
    )
    if near.any() and far.any():
        far *= np.sqrt(_BACKGROUND * near.var(axis=0).sum() / (far.var(axis=0).sum() or 1.0))
    points = np.hstack([near, far])
    if min(points.shape) > _DIMENSIONS and points.any():
        points = PCA(_DIMENSIONS, random_state=0).fit_transform(points).round(9)
    return points
