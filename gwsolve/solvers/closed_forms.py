"""Run a closed form: on one problem of any size, or on many short ones."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels.closed import cutting, tilting
from gwsolve.kernels.closed.contract import BOUND, ESS, PENALTY, Outcome, Request
from gwsolve.kernels.closed.row_loop import FIELDS, loop_over, scratch_for
from gwsolve.kernels.threads import CHUNK, over_chunks
from gwsolve.numerics.selection import SORTED_SIZE, cut_from_top
from gwsolve.problem import Problem, Solution

#: A thread takes rows with about this many losses at a time. Ctrl-C is seen in between.
_CHUNK_LOSSES = CHUNK // 2
_ONE, _ONES = np.ones(1), np.ones((1, CHUNK))
_is_one_off = ContextVar("is_one_off", default=False)


@contextmanager
def one_off() -> Iterator[None]:
    """Solve short problems as long ones. For a few, the loop saves less than compiling it takes."""
    token = _is_one_off.set(True)
    try:
        yield
    finally:
        _is_one_off.reset(token)


class Method(NamedTuple):
    """The code for a problem, its compiled loop, and the most samples that the loop is given."""

    solve: Callable[..., Outcome]
    solve_rows: Callable[..., None]
    longest: int


# Beyond these sizes a problem's own passes run on threads, or a sample narrows its search.
TILT = Method(tilting.tilted, loop_over(tilting.tilted), CHUNK)
TAIL = Method(cutting.cvar, loop_over(cutting.cvar), SORTED_SIZE)
TRANSFER = Method(cutting.total_variation, loop_over(cutting.total_variation), SORTED_SIZE)


class ClosedForm(NamedTuple):
    """`TAIL` is CVaR, `TRANSFER` is total variation, and `TILT` is a Cressie–Read ball.

    A tilt's divergence is ``factor`` times that of its ``power``, which is at least 1.
    """

    method: Method
    power: float = 1.0
    factor: float = 1.0

    def at_bound(self, problem: Problem, bound: float) -> Solution:
        """Within a radius, or at CVaR's alpha."""
        return self._solve(problem, BOUND, bound)[1]

    def in_ball(self, problem: Problem, radius: float | None, penalty: float | None) -> Solution:
        if penalty is not None:
            return self._solve(problem, PENALTY, penalty)[1]
        return self.at_bound(problem, math.inf if radius is None else radius)

    def at_ess(self, problem: Problem, ess: float) -> tuple[float, Solution]:
        """The weakest radius or alpha that reaches ``ess``, and its solution."""
        return self._solve(problem, ESS, ess)

    def _solve(self, problem: Problem, kind: int, strength: float) -> tuple[float, Solution]:
        losses, base, size = problem.losses, problem.base, problem.base.size
        method, power, factor = self
        outcome: Sequence[float]
        if size <= method.longest and not _is_one_off.get():
            weights, outcome = self.solve_row(
                losses, base[None], _ONE, _ONE * float(strength), kind
            )
        else:
            weights = np.empty(size)
            work = np.empty(size), np.empty(size), np.empty(size)
            request = Request(*problem.extremes, kind, float(strength), power, factor)
            outcome = method.solve(losses, base, request, work, weights, _long_cut)
        divergence, penalty, threshold = [None if math.isnan(x) else x for x in outcome[:3]]
        return outcome[3], Solution(weights, divergence, penalty, threshold=threshold)

    def solve_row(
        self, losses: Floats, bases: Floats, scales: Floats, strengths: Floats, kind: int
    ) -> tuple[Floats, list[float]]:
        """`solve_rows` for one short problem: its weights, and its `FIELDS`."""
        (method, power, factor), size = self, losses.size
        weights, table = np.empty(size), np.empty((len(FIELDS), 1))
        method.solve_rows(
            *(0, 1, scratch_for(size), losses[None], bases, scales, strengths),
            *(kind, power, factor, True, weights[None], table),
        )
        return weights, table.ravel().tolist()

    def solve_rows(
        self,
        losses: Floats,
        bases: Floats,
        scales: Floats,
        strengths: Floats,
        kind: int,
        reaches_absent: bool,
    ) -> tuple[Floats, Floats]:
        """The weights of each row of ``losses``, and a table with a row for each of `FIELDS`.

        ``bases`` times ``scales`` sum to 1. They, and ``strengths``, have one entry or one a row.
        """
        count, size = losses.shape
        weights, table = np.empty((count, size)), np.empty((len(FIELDS), count))
        over_chunks(
            self._solve_chunk,
            count,
            *(losses, bases, scales, strengths, kind, self.power, self.factor, reaches_absent),
            *(weights, table),
            chunk=max(_CHUNK_LOSSES // size, 1),
        )
        return weights, table

    def _solve_chunk(self, start: int, stop: int, losses: Floats, *arguments: object) -> None:
        self.method.solve_rows(start, stop, scratch_for(losses.shape[1]), losses, *arguments)


class PlainCall(NamedTuple):
    """A rule's closed form, ready for short problems with equal base weights."""

    form: ClosedForm
    strength: Floats
    kind: int

    @property
    def longest(self) -> int:
        return 0 if _is_one_off.get() else self.form.method.longest

    def solve(self, losses: Floats) -> tuple[Floats, list[float]]:
        """The weights, and `FIELDS`. The losses need not be finite: the risk is then NaN."""
        losses = losses if losses.flags.carray else losses.copy()
        return self.form.solve_row(losses, _ONES, _share(losses.size), self.strength, self.kind)


@lru_cache
def _share(size: int) -> Floats:
    return _ONE / size


def _long_cut(values: Floats, mass: Floats, amount: float, *_: float) -> tuple[float, ...]:
    return cut_from_top(values, mass, amount)
