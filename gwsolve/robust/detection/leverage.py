"""Which rows lie far from the bulk of the features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from gwsolve.arguments.arrays import Floats
from gwsolve.linear.newton import Design
from gwsolve.linear.scaling import by_median
from gwsolve.robust.detection.octaves import tail_end
from gwsolve.robust.detection.subsets import SAMPLE, sample_of

#: A Gaussian row is far with this probability.
_FAR = 1e-8
#: In a column of mostly tied values, a row is far at this many of the usual departures.
_FAR_DEPARTURE = 10.0
#: Just over half of the rows are inner, and with more far ones than the rest there is no bulk.
_INNER = 0.55
#: Far rows are trusted, nearest first, while at least this share of them fits the model.
_FITTING_SHARE = 0.65
#: In many dimensions distances crowd together, and one octave would hold the bulk and its tail. A
#: power keeps the tail's pattern, and moves the median down to this, where ten dimensions have it.
_MEDIAN_SIZE = 0.4
#: A covariance needs this many rows a column. With fewer, the columns count as independent.
_ROWS_A_COLUMN = 10
#: The first covariance is of the rows below this quantile by two measures: about half of them.
_FIRST_SHARE = 0.6
#: Each later one leaves out this share of Gaussian rows. A few rounds settle it.
_TRIMMED, _ROUNDS = 0.01, 4
#: Collinear columns have no spread across them, and rounding there must not make a row far.
_LEAST_VARIANCE = 1e-6
#: A positive column is skewed if, leaving out this share at each end, its upper half is this many
#: times as long as its lower one. That is so for a lognormal whose logarithm has deviation 0.25.
_EDGE, _SKEWED = 0.05, 1.5
#: If more than this share of the rows is far in logarithms, then logarithms do not suit the table.
_SLIPS = 0.15


@dataclass(frozen=True, eq=False)
class Leverage:
    """``distance`` is squared, and above 1 for far rows. ``inner`` marks the nearest half or so."""

    distance: Floats
    inner: np.ndarray

    @classmethod
    def of(cls, scaled: Floats, is_continuous: np.ndarray, rng: np.random.Generator) -> "Leverage":
        """From columns with median 0 and MAD 1. A rare dummy does not make a row far."""
        distance = np.zeros(len(scaled))
        if is_continuous.any():
            points = scaled if is_continuous.all() else scaled[:, is_continuous]
            distance = _mahalanobis(points, rng) / chdtri(points.shape[1], _FAR)
        inner = distance <= np.quantile(distance[sample_of(np.arange(distance.size), rng)], _INNER)
        if not is_continuous.all():
            departures = np.abs(scaled[:, ~is_continuous]).max(axis=1)
            distance = np.maximum(
                distance, (departures / tail_end(departures, _FAR_DEPARTURE)) ** 2
            )
        if (distance > 1).mean() > 1 - _INNER:
            return cls(np.zeros(distance.size), inner)
        return cls(distance, inner & (distance <= 1) if (inner & (distance <= 1)).any() else inner)

    def subset(self, rows: np.ndarray | slice) -> "Leverage":
        return Leverage(self.distance[rows], self.inner[rows])

    def reach(self, judges: np.ndarray | slice) -> float:
        """The distance at which the tail of these rows ends."""
        distance = self.distance[judges]
        if distance.max(initial=0.0) <= 1:
            return 1.0
        median = np.clip(np.median(distance[:: 1 + distance.size // SAMPLE]), 1e-300, 0.9)
        power = max(0.5, np.log(_MEDIAN_SIZE) / np.log(median))
        sizes = np.minimum(distance, 1e12) ** power
        return float(tail_end(sizes, 1.0) ** (1 / power))

    def trusted(self, fits: np.ndarray) -> np.ndarray:
        """Among many wild rows some fit by chance, and their leverage would let them steer."""
        far = np.flatnonzero(self.distance > 1)
        far = far[np.argsort(self.distance[far])]
        balance = np.cumsum(np.append(0, fits[far] - _FITTING_SHARE))
        trusted = np.ones(fits.size, dtype=bool)
        trusted[far[np.argmax(balance) :]] = False
        return trusted


def isolation(views: Sequence[Leverage], judges: np.ndarray | slice = slice(None)) -> Leverage:
    """Skewed features have many far rows. Here, far means beyond the tail in some view."""
    distances = [view.distance / view.reach(judges) for view in views]
    return Leverage(np.max(distances, axis=0), views[0].inner)


def leverage_views(
    design: Design, is_continuous: np.ndarray, rng: np.random.Generator
) -> list[Leverage]:
    """Of the features as they are and, if any are skewed, with those in logarithms.

    A long tail hides a slip of the decimal point, but in logarithms it breaks the correlations.
    """
    plain, (centre, unit) = Leverage.of(design.features, is_continuous, rng), design.scaling
    rows = sample_of(np.arange(len(design.matrix)), rng)
    offset = centre / unit
    low, middle, high = np.quantile(design.features[rows], [_EDGE, 0.5, 1 - _EDGE], axis=0) + offset
    is_skewed = is_continuous & (low > 0) & (high - middle > _SKEWED * (middle - low))
    if not is_skewed.any():
        return [plain]
    points = design.features.copy()
    # Unlike the logarithm, this takes zeros, and does not stretch the lowest values.
    points[:, is_skewed] = np.arcsinh((points[:, is_skewed] + offset[is_skewed]) / low[is_skewed])
    scaling, _ = by_median(points, points[rows])
    in_logs = Leverage.of(scaling.apply(points, out=points), is_continuous, rng)
    return [plain, in_logs] if (in_logs.distance > 1).mean() <= _SLIPS else [plain]


def _mahalanobis(points: Floats, rng: np.random.Generator) -> Floats:
    """Squared distances, under the covariance of the nearest half, widened to all that are near."""
    columns = points.shape[1]
    sample = points[sample_of(np.arange(len(points)), rng, max(SAMPLE, _ROWS_A_COLUMN * columns))]
    if len(sample) < _ROWS_A_COLUMN * columns:
        squares = np.einsum("ij,ij->i", points, points)
        return squares * chdtri(columns, 0.5) / (np.median(squares) or 1.0)
    squares = np.einsum("ij,ij->i", sample, sample)
    # A shift along every column shows in the first of these, and one along a few in the second.
    sizes = (squares, np.abs(sample).max(axis=1))
    near = np.all([size <= np.quantile(size, _FIRST_SHARE) for size in sizes], axis=0)
    for attempt in range(_ROUNDS):
        centre = sample[near].mean(axis=0)
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(sample[near].T)))
        whitening = axes / np.sqrt(np.maximum(variances, _LEAST_VARIANCE))
        squares = (((sample - centre) @ whitening) ** 2).sum(axis=1)
        scale = chdtri(columns, 0.5) / (np.median(squares[near | (attempt == 0)]) or 1.0)
        near = scale * squares <= chdtri(columns, _TRIMMED)
    white = points @ whitening
    white -= centre @ whitening
    return scale * np.einsum("ij,ij->i", white, white)
