"""The rules that need no graph, against NumPy and SciPy, and in cvxpy against duals by hand."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import cvxpy as cp
import numpy as np
from scipy.optimize import brentq

import gwsolve as gw
from benchmarks.harness import Row, best, faster, number

RADIUS, ALPHA, BLOCKS = 0.1, 0.1, 101
DAYS, ASSETS, WINDOWS = 250, 20, 48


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


def reciprocal(losses: np.ndarray, power: float) -> np.ndarray:
    """Cressie–Read below power 1."""
    drops = losses.max() - losses

    def ratio(log_gap: float) -> np.ndarray:
        tilt = (drops + np.exp(log_gap)) ** (1 / (power - 1))
        return tilt / tilt.mean()

    def excess(log_gap: float) -> float:
        if power == 0:
            return -np.mean(np.log(ratio(log_gap))) - RADIUS
        return (np.mean(ratio(log_gap) ** power) - 1) / (power * (power - 1)) - RADIUS

    return ratio(brentq(excess, -40, np.log(10 * drops.max()))) / losses.size


def extremile(losses: np.ndarray) -> np.ndarray:
    weights = np.empty(losses.size)
    weights[np.argsort(losses)] = np.diff(np.linspace(0, 1, losses.size + 1) ** 2.5)
    return weights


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
    **{gw.CressieRead(k, radius=RADIUS): partial(reciprocal, power=k) for k in (0.5, 0, -1)},
    gw.CVaR(ALPHA): cvar,
    gw.Spectral.extremile(2.5): extremile,
    gw.TotalVariation(radius=RADIUS): total_variation,
    gw.Huber(): huber,
    gw.MedianOfMeans(BLOCKS // 2): median_of_means,
}


def by_hand(losses: cp.Expression, rule: gw.Rule) -> tuple[cp.Expression, list]:
    """The textbook dual."""
    size, level = losses.size, cp.Variable()
    if isinstance(rule, gw.CVaR):
        return level + cp.sum(cp.pos(losses - level)) / (ALPHA * size), []
    if isinstance(rule, gw.ChiSquare):
        return level + np.sqrt((1 + RADIUS) / size) * cp.norm(cp.pos(losses - level)), []
    price, terms = cp.Variable(nonneg=True), cp.Variable(size)
    cone = cp.ExpCone(losses - level, price * np.ones(size), terms)
    return level + (RADIUS - 1) * price + cp.sum(terms) / size, [cone]


def by_expression(losses: cp.Expression, rule: gw.Rule) -> tuple[cp.Expression, list]:
    return gw.worst_case_expression(losses, rule), []


def portfolios(model: Callable, rule: gw.Rule) -> np.ndarray:
    """Build and solve a model on each window of daily returns. NaN where the solver fails."""
    rng, values = np.random.default_rng(3), np.full(WINDOWS, np.nan)
    for window in range(WINDOWS):
        returns = 0.007 * rng.standard_t(4, (DAYS, 1)) + 0.01 * rng.standard_t(4, (DAYS, ASSETS))
        holdings = cp.Variable(ASSETS, nonneg=True)
        risk, constraints = model(-returns @ holdings, rule)
        program = cp.Problem(cp.Minimize(risk), [cp.sum(holdings) == 1, *constraints])
        with suppress(cp.SolverError):
            values[window] = program.solve(cp.CLARABEL)
    return values


def expression_rows() -> Iterator[Row]:
    for rule in (gw.KL(radius=RADIUS), gw.ChiSquare(radius=RADIUS), gw.CVaR(ALPHA)):
        ours, theirs = (partial(portfolios, model, rule) for model in (by_expression, by_hand))
        values = np.array([ours(), theirs()])
        if np.nanmax(np.abs(values[0] / values[1] - 1)) > 1e-4:
            raise RuntimeError(f"{rule!r} differs from its dual by hand")
        seconds, failures = best(ours), np.isnan(values).sum(axis=1)
        yield Row(
            f"{type(rule).__name__} in a cvxpy portfolio",
            DAYS,
            seconds / WINDOWS,
            f"{number(best(theirs) / seconds)}× as fast as a dual by hand; "
            f"{failures[0]} and {failures[1]} failures in {WINDOWS}",
        )


def rows(large: int) -> Iterator[Row]:
    for size in (200, large):
        losses = np.random.default_rng(2).normal(size=size) ** 2
        for rule, peer in PEERS.items():
            ours, theirs = partial(gw.reweight, losses, rule), partial(peer, losses)
            # Median of means draws its own blocks.
            if peer is not median_of_means and np.abs(ours().weights - theirs()).sum() > 1e-6:
                raise RuntimeError(f"{rule!r} differs from its peer")
            name = type(rule).__name__ + (f"({rule.power})" if hasattr(rule, "power") else "")
            yield faster(name, size, best(ours, 0.3), best(theirs, 0.3), "NumPy")
    for rule in (gw.KL(radius=RADIUS), gw.TotalVariation(radius=RADIUS), gw.CVaR(ALPHA)):
        plain = partial(gw.reweight, losses, rule)
        seconds = best(partial(plain, certify=True), 0.3)
        solves = f"{number(seconds / best(plain, 0.3))} solves"
        yield Row(f"{type(rule).__name__} with proven bounds", large, seconds, solves)
    yield from expression_rows()
