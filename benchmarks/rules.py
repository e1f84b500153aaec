"""The rules that need no graph, against plain NumPy with a sort or SciPy's root finder."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.optimize import brentq

import gwsolve as gw
from benchmarks.harness import Row, best, faster

RADIUS, ALPHA, BLOCKS = 0.1, 0.1, 101


def kl(losses: np.ndarray) -> np.ndarray:
    shifted = losses - losses.max()

    def excess(slope: float) -> float:
        tilt = np.exp(slope * shifted)
        total = tilt.sum()
        return slope * (tilt @ shifted) / total - np.log(total / losses.size) - RADIUS

    tilt = np.exp(brentq(excess, 0, 3 / losses.std()) * shifted)
    return tilt / tilt.sum()


def cressie_read(losses: np.ndarray, power: float, radius: float) -> np.ndarray:
    def ratio(threshold: float) -> np.ndarray:
        tilt = np.maximum(losses - threshold, 0) ** (1 / (power - 1))
        return tilt / tilt.mean()

    def excess(threshold: float) -> float:
        return (np.mean(ratio(threshold) ** power) - 1) / (power * (power - 1)) - radius

    mean, spread = losses.mean(), losses.std()
    return ratio(brentq(excess, mean - 10 * spread, mean + spread)) / losses.size


def cvar(losses: np.ndarray) -> np.ndarray:
    weights = np.empty(losses.size)
    share = np.clip(ALPHA * losses.size - np.arange(losses.size), 0, 1)
    weights[np.argsort(-losses)] = share / share.sum()
    return weights


def total_variation(losses: np.ndarray) -> np.ndarray:
    weights, order = np.empty(losses.size), np.argsort(losses)
    weights[order] = (
        np.clip(np.arange(1, losses.size + 1) - RADIUS * losses.size, 0, 1) / losses.size
    )
    weights[order[-1]] += RADIUS
    return weights


def huber(losses: np.ndarray) -> np.ndarray:
    low, high = np.percentile(losses, [25, 75])
    reach = (high - low) / 2
    centre = brentq(lambda mu: np.clip(losses - mu, -reach, reach).sum(), low, high)
    weights = reach / np.maximum(np.abs(losses - centre), reach)
    return weights / weights.sum()


def median_of_means(losses: np.ndarray) -> np.ndarray:
    blocks = np.array_split(np.random.default_rng(0).permutation(losses.size), BLOCKS)
    middle = blocks[np.argsort([losses[block].mean() for block in blocks])[BLOCKS // 2]]
    weights = np.zeros(losses.size)
    weights[middle] = 1 / middle.size
    return weights


PEERS: dict[gw.Rule, Callable[[np.ndarray], np.ndarray]] = {
    gw.KL(radius=RADIUS): kl,
    gw.ChiSquare(radius=2 * RADIUS): partial(cressie_read, power=2, radius=RADIUS),
    gw.CressieRead(3, radius=RADIUS): partial(cressie_read, power=3, radius=RADIUS),
    gw.CVaR(ALPHA): cvar,
    gw.TotalVariation(radius=RADIUS): total_variation,
    gw.Huber(): huber,
    gw.MedianOfMeans(BLOCKS // 2): median_of_means,
}


def rows(large: int) -> Iterator[Row]:
    for size in (200, large):
        losses = np.random.default_rng(2).normal(size=size) ** 2
        for rule, peer in PEERS.items():
            ours, theirs = partial(gw.reweight, losses, rule), partial(peer, losses)
            # Median of means draws its own blocks.
            if peer is not median_of_means and np.abs(ours().weights - theirs()).sum() > 1e-6:
                raise RuntimeError(f"{rule!r} differs from its peer")
            yield faster(type(rule).__name__, size, best(ours, 0.3), best(theirs, 0.3), "NumPy")
