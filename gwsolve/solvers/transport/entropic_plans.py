"""The entropic worst case, whose plan has rows ``∝ q_j·exp(ℓ_j/λ − C_ij/ε)``.

The rows are worked out in logarithms at an anchor, a value of the rate 1/λ. Rates near it only
rescale the columns, which takes two products with a vector.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats
from gwsolve.graph.costs.cost import ArcBlock, Cost
from gwsolve.kernels.threads import CHUNK, over_chunks, sum_over_chunks
from gwsolve.kernels.transport import softmax
from gwsolve.numerics.measures import inner, l1_distance
from gwsolve.numerics.roots import Crossing, Trial
from gwsolve.problem import Problem, Solution
from gwsolve.solvers.transport.pricing import loss_unit

#: Rescaling reaches this far from the anchor. Beyond it, an arc that was dropped could matter.
_REACH = softmax.DROPPED - 100
#: Rescaling loses digits of the divergence in proportion to the rate, so it stops here.
_HIGHEST_RESCALED = 1e4
#: Every row's mass is on its largest loss by now, and nothing overflows.
_HIGHEST_RATE = 1e300
#: Up to this many arcs (256 MB) are kept between rates. More are worked out again each time.
_KEPT_ARCS = 1 << 25
#: Each rate visits every arc, and a solve on more than this would take hours.
_MOST_ARCS = 10**10
#: Relative, for the rate and for what it must meet.
_PRECISION = 1e-11
#: The plan leaves out shares of a row below this. They would not change the row's sum.
_NEGLIGIBLE = 1e-20
#: A plan of more entries than this takes gigabytes.
_LARGEST_PLAN = 10**8
#: A plan's columns sum to the weights more closely than this, in L1, if it has the same cost.
_SAME_WEIGHTS = 1e-8


class _TiltedRows(NamedTuple):
    """Some rows' distributions at the anchor, and their share of the divergence there."""

    masses: Floats
    matrix: sparse.csr_array
    divergence: float


class EntropicPlans:
    """One problem's plans at any rate, in units where the losses span at most about 1."""

    def __init__(self, problem: Problem, cost: Cost, epsilon: float) -> None:
        if cost.n_arcs > _MOST_ARCS:
            raise ValueError(
                f"Sinkhorn visits every pair and takes at most {_MOST_ARCS:,}, but cost has "
                f"{cost.n_arcs:,}; use Wasserstein, fewer samples, or a sparse cost"
            )
        self.cost, self.epsilon, self.base = cost, float(epsilon), problem.base
        present = problem.losses[self.base > 0]
        low, high = float(present.min()), float(present.max())
        self.unit = loss_unit(high - low)
        self.losses = problem.losses.clip(low, high) / self.unit
        self.centred = self.losses - (low + (high - low) / 2) / self.unit
        self.anchor = 0.0
        self.kept: list[_TiltedRows] | None = None

    def at_penalty(self, penalty: float) -> Solution:
        rate = min(self.unit / penalty, _HIGHEST_RATE) if penalty else _HIGHEST_RATE
        return replace(self._at_rate(rate), penalty=penalty)

    def meeting(self, gauge: Callable[[Solution], float], divergence: float) -> Solution:
        """Where ``gauge`` rises to 1, which is guessed to be at about this ``divergence``."""
        strongest = cache(partial(self.at_penalty, 0.0))

        def evaluate(rate: float) -> Trial[Solution]:
            solution = self._at_rate(min(rate, _HIGHEST_RATE))
            is_last = rate >= _HIGHEST_RATE or (rate > _REACH and gauge(strongest()) <= 1)
            return Trial(gauge(solution), solution, is_last)

        mean = inner(self.base, self.centred)
        if not (variance := inner(self.base, (self.centred - mean) ** 2)):
            return strongest()
        # The divergence is half the variance within rows, times the square of a small rate.
        guess = min(math.sqrt(2 * divergence / variance), _REACH / 2)
        trial = Crossing(evaluate, _PRECISION).find(guess)
        return strongest() if trial.last and trial.gauge < 1 else trial.answer

    def with_plan(self, solution: Solution) -> Solution:
        """The plan may be far larger than all else in a result, so it waits until it is read."""
        self.kept = None
        return replace(solution, plan=partial(self._plan, solution.resume, solution.weights.copy()))

    def _at_rate(self, rate: float) -> Solution:
        blocks = self._anchored(rate)
        step = rate - self.anchor
        scales, arrivals = np.exp(step * self.centred), np.zeros(self.base.size)
        # Near the anchor the logarithm of a row's sum would otherwise be mostly rounding.
        is_near = abs(step) < 1
        changes = np.expm1(step * self.centred) if is_near else scales
        is_moved, divergence = bool(step), 0.0
        for masses, matrix, anchored in blocks:
            sums = np.where(masses > 0, matrix @ changes, 1.0)
            arrivals += (masses / (1 + sums if is_near else sums)) @ matrix
            divergence += anchored - inner(masses, np.log1p(sums) if is_near else np.log(sums))
            if is_moved and self.anchor:
                divergence -= self.anchor * inner(masses, matrix @ self.centred)
        weights = arrivals * scales
        divergence += rate * inner(weights, self.centred) if is_moved else 0.0
        penalty = self.unit / rate if rate else math.inf
        return Solution(weights, max(divergence, 0.0), penalty, resume=rate)

    def _anchored(self, rate: float) -> Iterable[_TiltedRows]:
        if abs(rate - self.anchor) > _REACH or rate > _HIGHEST_RESCALED or rate < self.anchor / 2:
            self.anchor, self.kept = rate if rate > _REACH else 0.0, None
        if self.cost.n_arcs > _KEPT_ARCS:
            return self._rows_at(self.anchor)
        self.kept = self.kept or list(self._rows_at(self.anchor))
        return self.kept

    def _rows_at(self, rate: float) -> Iterator[_TiltedRows]:
        with np.errstate(divide="ignore"):
            log_base = np.log(self.base)
        return (self._tilted(block, log_base, rate) for block in self.cost.blocks())

    def _tilted(self, block: ArcBlock, log_base: Floats, rate: float) -> _TiltedRows:
        first, offsets, targets, costs = block
        height, priors, shares = offsets.size - 1, np.empty(costs.size), np.empty(costs.size)
        over_chunks(softmax.log_priors, costs.size, targets, costs, log_base, self.epsilon, priors)
        masses, chunk = self.base[first : first + height], max(CHUNK * height // costs.size, 1)
        arguments = (offsets, targets, priors), masses, self.losses, rate, shares
        (divergence,) = sum_over_chunks(softmax.tilt_rows, height, *arguments, chunk=chunk)
        matrix = sparse.csr_array((shares, targets, offsets), (height, self.base.size))
        return _TiltedRows(masses, matrix, divergence)

    def _plan(self, rate: float, weights: Floats) -> sparse.csr_array:
        parts, entries = [], 0
        for masses, matrix, _ in self._rows_at(rate):
            part = matrix.copy()
            part.data *= np.repeat(masses, np.diff(part.indptr)) * (part.data > _NEGLIGIBLE)
            part.eliminate_zeros()
            if (entries := entries + part.nnz) > _LARGEST_PLAN:
                raise ValueError(
                    f"this plan has more than {_LARGEST_PLAN:,} entries; use the weights alone, "
                    "a smaller epsilon or a sparse cost"
                )
            # A copy, because the part still holds room for the zeros.
            parts.append(part.copy())
        plan = sparse.csr_array(sparse.vstack(parts))
        if not l1_distance(plan.sum(axis=0), weights) <= _SAME_WEIGHTS:
            raise ValueError(
                "cost was changed after the solve; read result.plan before, or pass cost.copy()"
            )
        return plan
