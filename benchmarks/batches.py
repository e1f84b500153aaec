"""A sweep of a robust MDP, with a base and a strength a row, against NumPy on all rows at once."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import gwsolve as gw
from benchmarks.harness import Row, best, faster

COUNT, SIZE = 5000, 20
#: Newton's method stops where every row's divergence is this near its radius, relatively.
_PRECISION = 1e-10

dot = partial(np.einsum, "ij,ij->i")


def kl(losses: np.ndarray, bases: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Newton's method on the slope of each row, kept within a bracket, until that row is done."""
    x = losses - losses.max(axis=1, keepdims=True)
    weights = bases * (x == 0)
    tops = weights.sum(axis=1)
    weights /= tops[:, None]
    rows = np.flatnonzero(radii < -np.log(tops))
    x, q, radii = x[rows], bases[rows], radii[rows]
    slope = np.sqrt(2 * radii / (dot(q, x * x) - dot(q, x) ** 2))
    low, high = np.zeros(rows.size), np.full(rows.size, np.inf)
    while rows.size:
        p = q * np.exp(slope[:, None] * x)
        total, moment = p.sum(axis=1), p * x
        mean = moment.sum(axis=1) / total
        miss = slope * mean - np.log(total) - radii
        low, high = np.where(miss < 0, slope, low), np.where(miss < 0, high, slope)
        guess = slope - miss / (slope * (dot(moment, x) / total - mean**2))
        fallback = np.where(np.isinf(high), 2 * low, (low + high) / 2)
        slope = np.where((low < guess) & (guess < high), guess, fallback)
        is_done = np.abs(miss) <= _PRECISION * radii
        if is_done.any():
            weights[rows[is_done]] = p[is_done] / total[is_done, None]
            state = (rows, x, q, radii, slope, low, high)
            rows, x, q, radii, slope, low, high = (values[~is_done] for values in state)
    return weights


def chi_square(losses: np.ndarray, bases: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The threshold in closed form for every number of active samples, then the one that fits."""
    x = losses - losses.max(axis=1, keepdims=True)
    order = np.argsort(-x, axis=1)
    ranked, q = np.take_along_axis(x, order, 1), np.take_along_axis(bases, order, 1)
    mass = q.cumsum(axis=1)
    mean = (q * ranked).cumsum(axis=1) / mass
    variance = (q * ranked**2).cumsum(axis=1) / mass - mean**2
    with np.errstate(divide="ignore", invalid="ignore"):
        thresholds = mean - np.sqrt(variance / (mass * (1 + radii[:, None]) - 1))
    fits = np.ones(x.shape, bool)
    fits[:, :-1] = thresholds[:, :-1] >= ranked[:, 1:]
    fits &= mass * (1 + radii[:, None]) > 1
    threshold = np.take_along_axis(thresholds, fits.argmax(axis=1)[:, None], 1)
    weights = bases * np.maximum(x - np.minimum(threshold, -1e-100), 0)
    return weights / weights.sum(axis=1, keepdims=True)


def _first_mass(ranks: np.ndarray, bases: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """Each sample's part in the first ``amounts`` of mass, from the least rank up."""
    order = np.argsort(ranks, axis=1)
    q, parts = np.take_along_axis(bases, order, 1), np.empty(bases.shape)
    np.put_along_axis(parts, order, np.clip(amounts[:, None] - q.cumsum(axis=1) + q, 0, q), 1)
    return parts


def cvar(losses: np.ndarray, bases: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    return _first_mass(-losses, bases, alphas) / alphas[:, None]


def total_variation(losses: np.ndarray, bases: np.ndarray, radii: np.ndarray) -> np.ndarray:
    tops = np.arange(len(losses)), losses.argmax(axis=1)
    moved = np.minimum(radii, 1 - bases[tops])
    weights = bases - _first_mass(losses, bases, moved)
    weights[tops] += moved
    return weights


PEERS: dict[gw.Rule, Callable[..., np.ndarray]] = {
    gw.KL(radius=1): kl,
    gw.ChiSquare(radius=1): chi_square,
    gw.CVaR(alpha=1): cvar,
    gw.TotalVariation(radius=1): total_variation,
}


def _risks(peer: Callable[..., np.ndarray], losses: np.ndarray, *others: np.ndarray) -> np.ndarray:
    return dot(losses, peer(losses, *others))


def rows(large: int) -> Iterator[Row]:
    rng = np.random.default_rng(3)
    losses, bases = rng.normal(size=(COUNT, SIZE)), rng.dirichlet(np.ones(SIZE), COUNT)
    strengths = rng.uniform(0.05, 0.5, COUNT)
    for rule, peer in PEERS.items():
        ours = partial(gw.reweight_many, losses, rule, base_weights=bases, strength=strengths)
        if np.abs(ours().weights - peer(losses, bases, strengths)).sum(axis=1).max() > 1e-6:
            raise RuntimeError(f"{rule!r} differs from its peer")
        theirs = partial(_risks, peer, losses, bases, strengths)
        case = f"reweight_many, {type(rule).__name__}, {COUNT:,} rows"
        yield faster(case, SIZE, best(ours, 0.3), best(theirs, 0.3), "vectorised NumPy")
