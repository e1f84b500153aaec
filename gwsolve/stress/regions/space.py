"""Rows as points: the user's embeddings, or their texts' TF-IDF."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import as_floats, require_finite
from gwsolve.graph.convert import checked_csr
from gwsolve.graph.graph import Graph
from gwsolve.graph.neighbours.knn import knn_graph
from gwsolve.graph.neighbours.search import Search
from gwsolve.stress.regions.texts import Vocabulary

#: A new point takes the side of this many stored ones, each by its nearness.
_VOTERS = 5


def as_points(embeddings: Any, name: str) -> Any:
    is_sparse = sparse.issparse(embeddings)
    points: Any = checked_csr(embeddings, name) if is_sparse else as_floats(embeddings, name)
    if points.ndim != 2 or not points.shape[1]:
        raise ValueError(
            f"{name} must have a row of numbers a sample, but has shape {points.shape}; "
            "flatten images with reshape(len(images), -1)"
        )
    require_finite(points.data if is_sparse else points, name)
    return points


@dataclass(frozen=True, eq=False)
class Space:
    """``vocabulary`` is given where the points are its coordinates."""

    points: Any
    vocabulary: Vocabulary | None = None

    @property
    def metric(self) -> str:
        # In Euclidean distance, an empty text would be every row's neighbour.
        return "euclidean" if self.vocabulary is None else "cosine"

    def graph(self, n_neighbors: int, rows: Any = slice(None)) -> Graph:
        return knn_graph(self.points[rows], n_neighbors, metric=self.metric)


@dataclass(frozen=True, eq=False)
class NearestRows:
    """Selects the points whose nearest stored rows are mostly in ``mask``."""

    space: Space
    mask: np.ndarray

    def select(self, data: Any) -> np.ndarray:
        known, vocabulary = self.space.points, self.space.vocabulary
        points = as_points(data, "X") if vocabulary is None else vocabulary.coordinates(data)
        if points.shape[1] != known.shape[1]:
            raise ValueError(
                f"X must be embeddings of width {known.shape[1]}, as the region's were, "
                f"but has {points.shape[1]} columns"
            )
        if sparse.issparse(known) != sparse.issparse(points):
            points = sparse.csr_array(points) if sparse.issparse(known) else points.toarray()
        distances, nearest = Search(self.space.metric, None).nearest(known, points, _VOTERS)
        votes = (distances[:, :1] + 1e-300) / (distances + 1e-300)
        return np.asarray((votes * self.mask[nearest]).sum(axis=1) > votes.sum(axis=1) / 2)
