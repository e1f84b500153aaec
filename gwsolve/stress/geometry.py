"""The graph along which the stress test shifts the data."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import PCA

from gwsolve.arguments.arrays import Floats
from gwsolve.graph.convert import rows_of
from gwsolve.graph.graph import Graph
from gwsolve.graph.neighbours.knn import knn_graph
from gwsolve.tables.features import encode_features

_DIMENSIONS = 5
#: Beside the columns that bear on the loss, all others together get this share of their variance.
_BACKGROUND = 0.1
_ROUNDS = 6
#: In standard deviations of a column.
_BLUR = 0.4


def positions(frame: pd.DataFrame, relevant: Collection[str]) -> Floats:
    """Irrelevant columns would make strangers of like rows, so they count for little."""
    near, far = (
        encode_features(part)
        for part in (frame[list(relevant)], frame.drop(columns=list(relevant)))
    )
    if relevant and far.any():
        far *= np.sqrt(_BACKGROUND * near.var(axis=0).sum() / far.var(axis=0).sum())
    points = np.hstack([near, far])
    if min(points.shape) > _DIMENSIONS and points.any():
        points = PCA(_DIMENSIONS, random_state=0).fit_transform(points).round(9)
    return points


def shift_graph(points: Floats, n_neighbors: int, rng: np.random.Generator) -> Graph:
    """Blurred, so that weight passes between categories, and goes as far at any table size."""
    return knn_graph(points + rng.normal(0, _BLUR, points.shape), n_neighbors)


def local_means(graph: Graph, values: Floats) -> Floats:
    """Averages over neighbours, with Metropolis weights, which keep the overall mean."""
    links = graph.to_scipy()
    degrees = np.diff(links.indptr)
    links.data = 1 / (1 + np.maximum(degrees[rows_of(links)], degrees[links.indices]))
    average = links + sparse.diags_array(1 - links.sum(axis=1))
    for _ in range(_ROUNDS):
        values = average @ values
    return values
