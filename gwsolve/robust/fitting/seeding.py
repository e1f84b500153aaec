"""First centres that outliers cannot capture, and that leave no true cluster out."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import bdtrc

from gwsolve.arguments.arrays import Floats
from gwsolve.robust.detection.subsets import sample_of
from gwsolve.robust.fitting.centres import Centres, typical

#: The search runs on this many rows, or so many a cluster.
_ROWS, _ROWS_A_CLUSTER = 1500, 60
#: No row counts for more than this many median losses. Leaving out a cluster of 2.5% then
#: costs more than splitting a large one gains, and scattered outliers attract nothing.
_CAP = 30.0
#: The bulk's radius holds this share of the rows. No cap exceeds so many squared radii.
_BULK, _WIDEST_CAP = 0.75, 1e3
#: Rows this many times further out than the bulk's radius count for at most this share together.
_REMOTE, _REMOTE_SHARE = 4.0, 0.025
#: Draws for each centre, and Lloyd's steps for each run: enough to rank the runs.
_CANDIDATES, _LLOYD_STEPS = 8, 6
#: Two halves of one cluster are 2.7 of their own deviations apart if it is Gaussian, and 3.5 if it
#: is uniform. Clusters that are further apart than this are distinct.
_DISTINCT = 3.7
#: A group has this many rows and this share of all, and a wider ball adds at most this share.
_GROUP_ROWS, _GROUP_SHARE, _GROUP_FRINGE = 3, 0.005, 0.25
#: That ball has this many times the volume, and at least this many times the radius.
_VOLUME, _LEAST_WIDENING = 4.0, 1.4
#: Scattered rows, in at most three dimensions, must gather so closely less often than this.
_BY_CHANCE, _SCATTER_DIMENSIONS = 0.01, 3
#: Rows tried as the middle of a group.
_GROUP_SEEDS = 30


def first_centres(X: Floats, count: int, starts: int, rng: np.random.Generator) -> Floats:
    """Cluster the bulk, give spare centres to far groups, and then cluster all but the outliers."""
    sample = X[sample_of(np.arange(len(X)), rng, max(_ROWS, _ROWS_A_CLUSTER * count))]
    # Sorted, so that the order of a small table's rows changes nothing.
    sample = sample[np.lexsort(sample.T)]
    model = _capped_search(sample, count, starts, rng)
    for _ in range(count):
        kept = model.squares <= model.limits().outlying
        if (spare := _spare_centre(model, kept)) is None:
            return model.centres
        if (group := _far_group(model, ~kept)) is None:
            break
        centres = model.centres.copy()
        centres[spare] = sample[group].mean(axis=0)
        model.move(centres)
        _lloyd(model, 1.0 * (kept | group))
    # The clusters touch, so only the ordinary objective can say where to cut them.
    inliers = sample[model.squares <= model.limits().outlying]
    ones, runs = np.ones(len(inliers)), [Centres(inliers, model.centres)]
    _lloyd(runs[0], ones)
    cap = float(((inliers - inliers[0]) ** 2).sum(axis=1).max()) * 4
    runs += [_capped_run(inliers, ones, count, cap, rng) for _ in range(starts)]
    return min(runs, key=lambda run: run.squares.sum()).centres


def _capped_search(X: Floats, count: int, starts: int, rng: np.random.Generator) -> Centres:
    """The best of several k-means runs, with each row's loss capped."""
    squares = ((X - np.median(X, axis=0)) ** 2).sum(axis=1)
    radius = float(np.quantile(squares, _BULK)) or float(squares.max()) or 1.0
    remote = squares > _REMOTE**2 * radius
    mass = np.where(remote, min(1.0, _REMOTE_SHARE / (remote.mean() or 1.0)), 1.0)
    # The cap comes from the clusters' own spread, so a first run has to find that.
    best = _capped_run(X, mass, count, radius, rng)
    for _ in range(starts):
        cap = min(_CAP * typical(best.squares), _WIDEST_CAP * radius)
        runs = (best, _capped_run(X, mass, count, cap, rng))
        best = min(runs, key=lambda run: mass @ np.minimum(run.squares, cap))
    return best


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
        if not model.refit(1.0 * (model.squares <= cap)):
            break
    return model


def _lloyd(model: Centres, weights: Floats) -> None:
    for _ in range(_LLOYD_STEPS):
        model.refit(weights)


def _spare_centre(model: Centres, kept: np.ndarray) -> int | None:
    """A centre that serves next to no rows, or the lesser part of a cluster that was cut in two."""
    members = [model.X[kept & (model.labels == label)] for label in range(len(model.centres))]
    sizes = np.array([len(rows) for rows in members])
    if sizes.min() < _GROUP_ROWS:
        return int(sizes.argmin())
    spare, least, rounding = None, _DISTINCT, _rounding_variances(model.X[kept])
    gaps = cdist(model.centres, model.centres) + np.diag(np.full(sizes.size, np.inf))
    for a, b in enumerate(gaps.argmin(axis=1)):
        axis = (model.centres[a] - model.centres[b]) / gaps[a, b]
        deviation = np.mean(
            [np.sqrt((members[c] @ axis).var() + rounding @ axis**2) for c in (a, b)]
        )
        if gaps[a, b] < least * deviation:
            spare, least = int(a if sizes[a] < sizes[b] else b), gaps[a, b] / deviation
    return spare


def _rounding_variances(X: Floats) -> Floats:
    """A whole number stands for a whole step of values, so neighbouring ones are not distinct."""
    steps = np.diff(np.sort(X, axis=0), axis=0)
    least = steps.min(axis=0, where=steps > 0, initial=np.inf)
    return np.where(np.isfinite(least), least, 0.0) ** 2 / 12


def _far_group(model: Centres, is_far: np.ndarray) -> np.ndarray | None:
    """The largest group of far rows that lies to one side of the centres, with space around it."""
    far = np.flatnonzero(is_far)
    least = max(_GROUP_ROWS, _GROUP_SHARE * is_far.size)
    if far.size < least:
        return None
    points, best = model.X[far], far[:0]
    widening = max(_VOLUME ** (1 / points.shape[1]), _LEAST_WIDENING)
    for middle in points[:: 1 + far.size // _GROUP_SEEDS]:
        distances = cdist([middle], points)[0]
        reach = max(cdist([middle], model.centres).min() / 2, np.sort(distances)[int(least) - 1])
        middle = points[distances <= reach].mean(axis=0)
        distances = cdist([middle], points)[0]
        radii = np.sort(distances)
        counts = np.arange(1, far.size + 1)
        is_group = np.searchsorted(radii, widening * radii, "right") <= (1 + _GROUP_FRINGE) * counts
        room = cdist([middle], model.centres).min() or 1.0
        volumes = np.minimum(radii / room, 1.0) ** min(points.shape[1], _SCATTER_DIMENSIONS)
        # That the others fall so near to one of them, were they spread over the room.
        chance = far.size * bdtrc(counts - 2, far.size - 1, volumes)
        is_group &= (counts >= least) & (chance < _BY_CHANCE)
        if is_group.any() and (size := counts[is_group].max()) > best.size:
            best = far[distances <= radii[size - 1]]
    return np.isin(np.arange(is_far.size), best) if best.size else None
