"""Spectral risks: their weights by a sort, and their mixtures of CVaRs for cvxpy."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.ordering import share_ranks
from gwsolve.kernels.threads import over_blocks
from gwsolve.numerics.sorting import PACKED_SIZE, falling
from gwsolve.problem import Problem
from gwsolve.solvers.conic import ConicForm, membership
from gwsolve.solvers.duals import DualForm

Distortion = Callable[[Floats], Floats]

#: Chords stand for a distortion to within the first, or where they are to be exact, the second.
_CHORD_ERROR, _ROUNDING = 1e-5, 1e-12
#: A program has a variable for each sample and knot. Up to this many knots, all are kept.
_EXACT_KNOTS = 256
#: Uneven base weights can sum to any level, so knots are chosen from this many.
_LEVELS = 2**16
#: Beyond this many variables, solving the definition takes Clarabel minutes.
_MAX_VARIABLES = 300_000


def spectral_weights(problem: Problem, distortion: Distortion) -> Floats:
    if problem.strata is None:
        return _weights(problem.losses, problem.base, distortion)
    weights = np.empty(problem.base.size)
    for rows, mass in _strata(problem):
        weights[rows] = mass * _weights(problem.losses[rows], problem.base[rows] / mass, distortion)
    return weights


def _strata(problem: Problem) -> Iterator[tuple[Indices, float]]:
    if (strata := problem.strata) is None:
        return iter([(np.arange(problem.base.size), 1.0)])
    ends = np.cumsum(np.bincount(strata.codes))[:-1]
    return zip(np.split(np.argsort(strata.codes), ends), strata.masses.tolist(), strict=True)


def _weights(losses: Floats, base: Floats, distortion: Distortion) -> Floats:
    order, ranked = falling(losses)
    is_uniform = base.min() == base.max()
    mass = base if is_uniform else base[order]
    levels = np.arange(base.size + 1.0) if is_uniform else np.append(0.0, np.cumsum(mass))
    levels /= levels[-1]
    weights = np.empty(base.size)
    over_blocks(share_ranks, base.size, order, ranked, mass, distortion(levels), weights)
    return weights


class RankedCall(NamedTuple):
    """As `PlainCall`, for a distortion that can be a key."""

    distortion: Distortion
    longest: int = PACKED_SIZE

    def solve(self, losses: Floats) -> tuple[Floats, list[float]]:
        order, weights = losses.argsort(), np.empty(losses.size)
        ranked, (mass, heights) = losses[order], _equal_ranks(self.distortion, losses.size)
        risk, squares = share_ranks(0, losses.size, order, ranked, mass, heights, weights)
        least, largest = ranked.item(0), ranked.item(-1)
        risk = min(max(risk, least), largest) if math.isfinite(largest - least) else math.nan
        return weights, [math.nan, math.nan, math.nan, math.nan, risk, min(1 / squares, 1.0), risk]


@lru_cache(maxsize=32)
def _equal_ranks(distortion: Distortion, size: int) -> tuple[Floats, Floats]:
    """Equal masses, and heights that rise by their weights from the least loss up."""
    return np.full(size, 1 / size), -distortion(np.arange(size, -1, -1) / size)


class Mixture(NamedTuple):
    """The chords ``slope·t + Σ bends·min(t, knots)``: a mean, and a CVaR at each knot."""

    slope: float
    knots: Floats
    bends: Floats

    @classmethod
    def of(cls, distortion: Distortion, problem: Problem, exact: Floats) -> "Mixture":
        """Chords that meet the distortion at ``exact``, and are near it at any sum of the base."""
        levels = _possible_levels(problem)
        if levels.size <= _EXACT_KNOTS:
            exact = np.append(exact, levels)
        levels = np.unique(np.concatenate([[0.0, 1.0], levels, exact]).round(14))
        allowed = np.where(np.isin(levels, exact.round(14)), _ROUNDING, _CHORD_ERROR)
        heights, chosen = distortion(levels), np.array([0, levels.size - 1])
        while True:
            gaps = heights - np.interp(levels, levels[chosen], heights[chosen])
            gaps[gaps <= allowed] = 0.0
            if not gaps.any():
                break
            widest = np.repeat(np.maximum.reduceat(gaps[:-1], chosen[:-1]), np.diff(chosen))
            chosen = np.union1d(chosen, np.flatnonzero((gaps[:-1] == widest) & (widest > 0)))
        slopes = np.diff(heights[chosen]) / np.diff(levels[chosen])
        bends = np.maximum(-np.diff(slopes), 0.0)
        return cls(max(float(slopes[-1]), 0.0), levels[chosen[1:-1]], bends)

    def conic(self, weights: Any, problem: Problem) -> ConicForm:
        """Each sample is in each tail to a degree."""
        import cvxpy as cp

        size, base = problem.base.size, problem.base
        if not self.knots.size:
            return ConicForm([size * weights == size * base])
        if size * self.knots.size > _MAX_VARIABLES:
            raise ValueError(
                f"cvxpy takes at most {_MAX_VARIABLES:,} pairs of a sample and a tail, but this "
                f"distortion needs {size * self.knots.size:,}; use reweight(..., solver='auto')"
            )
        degrees = cp.Variable((size, self.knots.size), nonneg=True)
        masses, members = _members(problem, size * base)
        # The weights' own sum is constrained too, so the tails' sums need only be bounded.
        return ConicForm(
            [
                degrees <= 1,
                members @ degrees <= size * np.outer(masses, self.knots),
                size * weights == cp.multiply(size * base, self.slope + degrees @ self.bends),
            ]
        )

    def dual(self, losses: Any, problem: Problem) -> DualForm:
        import cvxpy as cp

        base, count = problem.base, self.knots.size
        if not count:
            return DualForm(base @ losses, [])
        masses, members = _members(problem, np.ones(base.size))
        # Every tail reads the losses, which may be dense in the model's variables.
        bound, levels = cp.Variable((base.size, 1)), cp.Variable((masses.size, count))
        excess = cp.pos(bound @ np.ones((1, count)) - members.T @ levels)
        tails = base @ excess @ self.bends + masses @ levels @ (self.knots * self.bends)
        return DualForm(self.slope * (base @ bound[:, 0]) + tails, [losses <= bound[:, 0]])


def sorted_dual(losses: Any, spectrum: Floats) -> DualForm:
    """⟨spectrum, sorted losses⟩ for a rising spectrum, in n·log² n variables where tails take n².

    The losses pass through a sorting network. Each comparator keeps the sum of its two inputs, and
    its upper output is at least both. Pushing them further apart than a sort does can only cost.
    """
    import cvxpy as cp

    size = spectrum.size
    wires, inputs, count = np.arange(size), [], size
    for low, high in _comparators(size):
        inputs.append(np.column_stack([wires[low], wires[high]]))
        wires[low] = count + 2 * np.arange(low.size)
        wires[high] = wires[low] + 1
        count += 2 * low.size
    values, pairs = cp.Variable(count), np.concatenate(inputs)
    first, second = values[pairs[:, 0]], values[pairs[:, 1]]
    lower, upper = values[size::2], values[size + 1 :: 2]
    sorts = [lower + upper == first + second, first <= upper, second <= upper]
    return DualForm(spectrum @ values[wires], [losses <= values[:size], *sorts])


def _comparators(size: int) -> Iterator[tuple[Indices, Indices]]:
    """The layers of Batcher's odd–even merge sort, as the two ends of each comparator."""
    for stage in range((size - 1).bit_length()):
        run = 2**stage
        for step in (run >> shift for shift in range(stage + 1)):
            low = np.arange(step % run, size - step)
            is_paired = (low - step % run) // step % 2 == 0
            low = low[is_paired & (low // (2 * run) == (low + step) // (2 * run))]
            yield low, low + step


def reached_levels(problem: Problem) -> Floats:
    """The share of its stratum that is passed after each sample, from the largest loss down."""
    return np.concatenate(
        [
            np.cumsum(problem.base[rows][np.argsort(-problem.losses[rows])] / mass).clip(max=1.0)
            for rows, mass in _strata(problem)
        ]
    )


def _possible_levels(problem: Problem) -> Floats:
    if not problem.is_uniform:
        return np.geomspace(problem.base.min(), 1.0, _LEVELS)
    sizes = {rows.size for rows, _ in _strata(problem)}
    return np.unique(np.concatenate([np.arange(1, size + 1) / size for size in sizes]))


def _members(problem: Problem, values: Floats) -> tuple[Floats, Any]:
    """Each stratum's mass, and a stratum-by-sample matrix of ``values``."""
    if problem.strata is None:
        return np.ones(1), values[None]
    return problem.strata.masses, membership(problem.strata, values)
