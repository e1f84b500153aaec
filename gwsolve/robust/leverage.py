"""Which rows lie far from the bulk of the features."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from gwsolve.arguments.arrays import Floats

SAMPLE = 2000
#: A Gaussian row is far with this probability.
_FAR = 1e-8
#: Far rows are trusted, nearest first, while at least this share of them fits the model.
_FITTING_SHARE = 0.65


def sample_of(rows: np.ndarray, rng: np.random.Generator, size: int = SAMPLE) -> np.ndarray:
    return rows if rows.size <= size else rows[rng.choice(rows.size, size, replace=False)]


def robust_scales(X: Floats, rng: np.random.Generator) -> tuple[Floats, Floats, np.ndarray]:
    """Each column's median and spread, and whether it is continuous rather than mostly tied."""
    sample = X[sample_of(np.arange(len(X)), rng)]
    centre = np.median(sample, axis=0)
    spread = 1.4826 * np.median(np.abs(sample - centre), axis=0)
    is_continuous = (
        (spread > 0)
        & ((sample == centre).mean(axis=0) < 0.3)
        & (np.ptp(np.abs(sample - centre), axis=0) > 0)
    )
    for column in np.flatnonzero(~is_continuous):
        gaps = np.abs(X[:, column] - centre[column])
        spread[column] = np.median(gaps[gaps > 0]) if gaps.any() else abs(centre[column]) or 1.0
    return centre, spread, is_continuous


@dataclass(frozen=True, eq=False)
class Leverage:
    """``distance`` is above 1 for far rows. ``inner`` marks the nearest half or so."""

    distance: Floats
    inner: np.ndarray

    @classmethod
    def of(
        cls, standard: Floats, is_continuous: np.ndarray, rng: np.random.Generator
    ) -> "Leverage":
        """From columns with median 0 and spread 1. A rare dummy does not make a row far."""
        distance = np.zeros(len(standard))
        if is_continuous.any():
            points = standard if is_continuous.all() else standard[:, is_continuous]
            distance = _mahalanobis(points, rng) / chdtri(points.shape[1], _FAR)
        inner = distance <= np.quantile(distance[sample_of(np.arange(distance.size), rng)], 0.55)
        if not is_continuous.all():
            distance = np.maximum(
                distance, (np.abs(standard[:, ~is_continuous]).max(axis=1) / 10) ** 2
            )
        if (distance > 1).mean() > 0.45:
            return cls(np.zeros(distance.size), inner)
        return cls(distance, inner & (distance <= 1) if (inner & (distance <= 1)).any() else inner)

    def subset(self, rows: np.ndarray) -> "Leverage":
        return Leverage(self.distance[rows], self.inner[rows])

    def trusted(self, fits: np.ndarray) -> np.ndarray:
        """Among many wild rows some fit by chance, and their leverage would let them steer."""
        far = np.flatnonzero(self.distance > 1)
        far = far[np.argsort(self.distance[far])]
        balance = np.cumsum(np.append(0, fits[far] - _FITTING_SHARE))
        trusted = np.ones(fits.size, dtype=bool)
        trusted[far[np.argmax(balance) :]] = False
        return trusted


def _mahalanobis(points: Floats, rng: np.random.Generator) -> Floats:
    """Squared distances, under the covariance of the nearest half, widened to all that are near."""
    columns = points.shape[1]
    sample = points[sample_of(np.arange(len(points)), rng, max(SAMPLE, 10 * columns))]
    if len(sample) < 10 * columns:
        squares = np.einsum("ij,ij->i", points, points)
        return squares * chdtri(columns, 0.5) / (np.median(squares) or 1.0)
    squares = np.einsum("ij,ij->i", sample, sample)
    # A shift along every column shows in the first of these, and one along a few in the second.
    sizes = (squares, np.abs(sample).max(axis=1))
    near = np.all([size <= np.quantile(size, 0.6) for size in sizes], axis=0)
    for attempt in range(4):
        centre = sample[near].mean(axis=0)
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(sample[near].T)))
        whitening = axes / np.sqrt(np.maximum(variances, 1e-6))
        squares = (((sample - centre) @ whitening) ** 2).sum(axis=1)
        scale = chdtri(columns, 0.5) / (np.median(squares[near | (attempt == 0)]) or 1.0)
        near = scale * squares <= chdtri(columns, 0.01)
    white = points @ whitening
    white -= centre @ whitening
    return scale * np.einsum("ij,ij->i", white, white)
