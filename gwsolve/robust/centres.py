"""Cluster centres: a start that outliers cannot capture, and Lloyd's weighted step."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from gwsolve.arguments.arrays import Floats
from gwsolve.robust.leverage import sample_of

#: No row counts for more than this many median losses. Leaving out a cluster of 2.5% then
#: costs more than splitting a large one gains, and scattered outliers attract nothing.
_CAP = 30.0
#: Rows this many times further out than the bulk's radius count for at most this share together.
_REMOTE, _REMOTE_SHARE = 4.0, 0.025
_CANDIDATES, _LLOYD_STEPS = 8, 6


class Centres:
    def __init__(self, X: Floats, centres: Floats) -> None:
        self.X, self.noise = X, 1.0
        self.move(centres)

    def move(self, centres: Floats) -> None:
        squares = cdist(self.X, centres, "sqeuclidean")
        self.centres, self.labels = centres, squares.argmin(axis=1)
        self.squares = squares[np.arange(len(squares)), self.labels]

    def losses(self) -> Floats:
        return self.squares

    def refit(self, weights: Floats) -> float:
        before, size = self.centres, len(self.X)
        members = sparse.csc_array((weights, self.labels, np.arange(size + 1)), (len(before), size))
        mass = np.bincount(self.labels, weights, len(before))[:, None]
        self.move(np.divide(members @ self.X, mass, out=before.copy(), where=mass > 0))
        return float(np.sqrt(mass[:, 0] @ ((self.centres - before) ** 2).sum(axis=1)) / self.noise)


def typical(losses: Floats) -> float:
    """The median or, where most rows sit on a centre, the least loss of the others."""
    return (
        float(np.median(losses)) or float(losses.min(where=losses > 0, initial=losses.max())) or 1.0
    )


def capped_start(X: Floats, count: int, starts: int, rng: np.random.Generator) -> Floats:
    """The best of several k-means runs on a sample, with each row's loss capped."""
    sample = X[sample_of(np.arange(len(X)), rng, max(1500, 60 * count))]
    squares = ((sample - np.median(sample, axis=0)) ** 2).sum(axis=1)
    radius = float(np.quantile(squares, 0.75)) or float(squares.max()) or 1.0
    remote = squares > _REMOTE**2 * radius
    mass = np.where(remote, min(1.0, _REMOTE_SHARE / (remote.mean() or 1.0)), 1.0)
    # The cap comes from the clusters' own spread, so a first run has to find that.
    best = _capped_run(sample, mass, count, radius, rng)
    for _ in range(starts):
        cap = min(_CAP * typical(best.squares), 1e3 * radius)
        runs = (best, _capped_run(sample, mass, count, cap, rng))
        best = min(runs, key=lambda run: mass @ np.minimum(run.squares, cap))
    return best.centres


def _capped_run(
    X: Floats, mass: Floats, count: int, cap: float, rng: np.random.Generator
) -> Centres:
    """Greedy k-means++, then Lloyd's steps on the rows within the cap."""
    losses, chosen = np.full(len(X), cap), []
    for _ in range(count):
        odds = np.cumsum(mass * losses + 1e-300)
        candidates = np.minimum(
            np.searchsorted(odds, odds[-1] * rng.random(_CANDIDATES)), len(X) - 1
        )
        after = np.minimum(cdist(X[candidates], X, "sqeuclidean"), losses)
        pick = int(np.argmin(after @ mass))
        losses = after[pick]
        chosen.append(candidates[pick])
    model = Centres(X, X[chosen])
    for _ in range(_LLOYD_STEPS):
        model.refit(1.0 * (model.squares <= cap))
    return model
