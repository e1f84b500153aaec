"""The entropic worst case, whose plan has rows ``∝ q_j·exp(ℓ_j/λ − C_ij/ε)``.

The rows are worked out in logarithms at an anchor, a value of the rate 1/λ. Rates near it only
rescale the columns, which takes one pass over the rows.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats
from gwsolve.graph.costs.cost import ArcBlock, Cost
from gwsolve.kernels.threads import sum_over_chunks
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
#: So many blocks are shared among the threads at a time, and Ctrl-C is seen in between. They go
#: in so many stretches, each of which adds to a vector of its own.
_WAVE, _STRETCHES = 256, 8
#: Relative, for the rate and for what it must meet.
_PRECISION = 1e-11
#: The plan leaves out shares of a row below this. They would not change the row's sum.
_NEGLIGIBLE = 1e-20
#: A plan of more entries than this takes gigabytes.
_LARGEST_PLAN = 10**8
#: A plan's columns sum to the weights more closely than this, in L1, if it has the same cost.
_SAME_WEIGHTS = 1e-8


class _TiltedRows(NamedTuple):
    """Some rows' distributions at the anchor, which stand in place of the ``block``'s costs.

    The ``divergence`` and the ``mean`` of the centred losses are their shares of the totals there.
    """

    block: ArcBlock
    masses: Floats
    divergence: float
    mean: float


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
        with np.errstate(divide="ignore"):
            self.log_base = np.log(self.base)
        self.anchor, self.spans = 0.0, cost.spans()
        self.kept: dict[tuple[int, int], _TiltedRows] = {}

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
        self.kept = {}
        return replace(solution, plan=partial(self._plan, solution.resume, solution.weights.copy()))

    def _at_rate(self, rate: float) -> Solution:
        if abs(rate - self.anchor) > _REACH or rate > _HIGHEST_RESCALED or rate < self.anchor / 2:
            anchor = rate if rate > _REACH else 0.0
            self.anchor, self.kept = anchor, self.kept if anchor == self.anchor else {}
        step = rate - self.anchor
        scales = np.exp(step * self.centred)
        # Near the anchor the logarithm of a row's sum would otherwise be mostly rounding.
        is_near = abs(step) < 1
        changes = np.expm1(step * self.centred) if is_near else scales

        def rescale(start: int, stop: int, spans: list[tuple[int, int]]) -> tuple[Floats, float]:
            arrivals, divergence = np.zeros(self.base.size), 0.0
            for block, masses, anchored, mean in map(self._anchored, spans[start:stop]):
                sums = np.empty(masses.size)
                softmax.rescale_rows(*block[1:], masses, changes, float(is_near), sums, arrivals)
                divergence += anchored - inner(masses, np.log1p(sums) if is_near else np.log(sums))
                divergence -= self.anchor * mean if step else 0.0
            return arrivals, divergence

        weights, divergence = np.zeros(self.base.size), 0.0
        for first in range(0, len(self.spans), _WAVE):
            wave = self.spans[first : first + _WAVE]
            chunk = -(-len(wave) // _STRETCHES)
            arrivals, part = sum_over_chunks(rescale, len(wave), wave, chunk=chunk)
            weights, divergence = weights + arrivals, divergence + part
        weights *= scales
        divergence += rate * inner(weights, self.centred) if step else 0.0
        penalty = self.unit / rate if rate else math.inf
        return Solution(weights, max(divergence, 0.0), penalty, resume=rate)

    def _anchored(self, span: tuple[int, int]) -> _TiltedRows:
        rows = self.kept.get(span) or self._tilted(span, self.anchor)
        if self.cost.n_arcs <= _KEPT_ARCS:
            self.kept[span] = rows
        return rows

    def _tilted(self, span: tuple[int, int], rate: float) -> _TiltedRows:
        block, masses = self.cost.block(*span), self.base[slice(*span)]
        shares, means = np.empty(block.costs.size), np.zeros(masses.size)
        divergence = softmax.tilt_rows(
            *block[1:], self.epsilon, self.log_base, self.losses, rate, masses, shares
        )
        block = block._replace(costs=shares)
        if rate:
            softmax.row_means(*block[1:], self.centred, means)
        return _TiltedRows(block, masses, divergence, inner(masses, means))

    def _plan(self, rate: float, weights: Floats) -> sparse.csr_array:
        parts, entries = [], 0
        for block, masses, *_ in (self._tilted(span, rate) for span in self.spans):
            amounts = np.repeat(masses, np.diff(block.offsets)) * block.costs
            amounts[block.costs <= _NEGLIGIBLE] = 0.0
            shape = masses.size, self.base.size
            part = sparse.csr_array((amounts, block.targets, block.offsets), shape, copy=True)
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
