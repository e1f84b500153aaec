"""Cluster centres, Lloyd's weighted step, and which rows lie beyond their cluster's tail."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import chdtri

from gwsolve.arguments.arrays import Floats
from gwsolve.robust.detection.octaves import tail_end
from gwsolve.robust.fitting.weighting import Limits

#: Real clusters are seldom round, so each is allowed a Gaussian's tail in this many dimensions.
_FREEDOM = 3
#: This share of such a cluster is doubtful, and this many times that loss is an outlier's.
_DOUBTFUL, _OUTLYING = 0.005, 2.5
#: Rows beyond this many median losses do not count towards a cluster's spread.
_NEAR = 50.0
#: A cluster with fewer rows than this shows no spread of its own.
_LEAST_ROWS = 5
#: A tight cluster is still allowed this share of the typical loss.
_LEAST_SPREAD = 0.25
#: Spreads and tails are measured on about this many rows.
_SPREAD_ROWS = 20_000


class Centres:
    """``noise`` is the unit in which steps are measured. ``emphasis`` multiplies the weights."""

    def __init__(self, X: Floats, centres: Floats, emphasis: Floats | None = None) -> None:
        self.X, self.emphasis, self.noise = X, emphasis, 1.0
        self.move(centres)

    def move(self, centres: Floats) -> None:
        squares = cdist(self.X, centres, "sqeuclidean")
        self.centres, self.labels = centres, squares.argmin(axis=1)
        self.squares = squares[np.arange(len(squares)), self.labels]

    def losses(self) -> Floats:
        return self.squares

    def refit(self, weights: Floats) -> float:
        weights = weights if self.emphasis is None else weights * self.emphasis
        before, size = self.centres, len(self.X)
        members = sparse.csc_array((weights, self.labels, np.arange(size + 1)), (len(before), size))
        mass = np.bincount(self.labels, weights, len(before))[:, None]
        self.move(np.divide(members @ self.X, mass, out=before.copy(), where=mass > 0))
        return float(np.sqrt(mass[:, 0] @ ((self.centres - before) ** 2).sum(axis=1)) / self.noise)

    def limits(self) -> Limits:
        """Each cluster is judged by its own spread, and all by the tail that they show together."""
        stride = 1 + len(self.X) // _SPREAD_ROWS
        squares, labels = self.squares[::stride], self.labels[::stride]
        overall, freedom = typical(squares), min(self.X.shape[1], _FREEDOM)
        spreads = np.array(
            [_spread(squares[labels == label], overall) for label in range(len(self.centres))]
        )
        outlying = spreads * _OUTLYING * chdtri(freedom, _DOUBTFUL) / chdtri(freedom, 0.5)
        outlying *= tail_end(np.sqrt(squares / outlying[labels]), 1.0) ** 2
        return Limits((outlying / _OUTLYING)[self.labels], outlying[self.labels])


def typical(losses: Floats) -> float:
    """The median or, where most rows sit on a centre, the least loss of the others."""
    return (
        float(np.median(losses)) or float(losses.min(where=losses > 0, initial=losses.max())) or 1.0
    )


def _spread(squares: Floats, overall: float) -> float:
    """A cluster's median loss, grown from the inside: far rows may outnumber a small one's own."""
    if squares.size < _LEAST_ROWS:
        return overall
    squares = np.sort(squares)
    spread, count = max(overall, squares[_LEAST_ROWS - 1]), 0
    while (near := int(np.searchsorted(squares, _NEAR * spread, "right"))) > count:
        spread, count = max(squares[near // 2], _LEAST_SPREAD * overall), near
    return float(spread)
