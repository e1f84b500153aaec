"""Hold ``tol`` over a whole solve, by repeating it with shorter steps."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gwsolve.errors import ConvergenceError
from gwsolve.numerics.measures import l1_distance
from gwsolve.solvers.ode.runs import Ladder, Run
from gwsolve.solvers.scaled import ScaledProblem

#: Shares of ``tol``: for a shortcut, such as stopping near a limit; and for locating a strength.
NEGLIGIBLE, EVENT_SHARE = 1 / 8, 1 / 2

#: Steps this much shorter than the longest would gather more rounding than they remove error.
_MAX_REFINEMENT = 20_000
#: The first refinement of a lopsided, a large and a small problem.
_FIRST_LOPSIDED, _FIRST_LARGE, _FIRST_SMALL = 0.5, 1.0, 1.5
#: From one run to the next, steps shrink by a factor within these, aimed this far inside ``tol``.
_LEAST_RATIO, _MOST_RATIO, _MARGIN = 2.0, 16.0, 1.2
#: The error over the change that halving the steps made. It is a third at second order and 1 at
#: first, here with a margin. The longest stable steps show no order yet.
_SECOND_ORDER_ERROR, _FIRST_ORDER_ERROR, _NO_ORDER_ERROR = 0.6, 1.5, 2.5
#: Between the third order of explicit steps and the second order left where an edge changes sides.
ORDER = 2.4
#: On fewer nodes two runs can agree by chance, and caution costs little.
_LARGE = 5000
#: A borrowed rung changes no weight by more than this factor, so that each stays positive.
_MOST_BORROWED = 4
#: A cost or a χ² is quadratic in the weights' shift, so its relative error is twice theirs.
_GAUGE_SLOPE = 2

#: Solves at a refinement, given what is expected of the run, if anything.
Solve = Callable[[float, Run | None], Run]
#: A quantity over its target, which grows with the time.
RunGauge = Callable[[Run], float]


def _weights_apart(coarse: Run, fine: Run) -> float:
    return l1_distance(coarse.weights, fine.weights)


def refine(
    solve: Callable[[float], Run],
    tol: float,
    size: int,
    *,
    lopsided: bool = False,
    apart: Callable[[Run, Run], float] = _weights_apart,
    known: Sequence[Run] = (),
) -> Run:
    """Call ``solve(refinement)`` until the last two runs show that the finer is within ``tol``.

    On a ``lopsided`` problem a few fast nodes set the step, so the longest stable steps may do.
    It goes on from any runs that are ``known``.
    """
    first = (_FIRST_LOPSIDED if lopsided else _FIRST_LARGE) if size >= _LARGE else _FIRST_SMALL
    runs = list(known) or [replace(solve(first), refinement=first)]
    while not (fine := runs[-1]).exact:
        needed = _LEAST_RATIO
        if len(runs) > 1 and _is_finer(fine, runs[-2]):
            error = apart(runs[-2], fine) * _error_per_change(fine, size)
            if (total := error + fine.error) <= tol:
                return replace(fine, error=total, ladder=Ladder.of(runs, total))
            # Aim the next run so that its distance from one twice as fine will pass.
            ratio = fine.refinement / runs[-2].refinement
            needed = (_MARGIN * error / (ratio**ORDER - 1) / tol) ** (1 / ORDER)
            if not fine.refinement * needed <= _MAX_REFINEMENT:
                raise ConvergenceError(
                    f"tol={tol:g} is out of reach: the error is still about {error:.1g}; raise tol"
                )
        refinement = fine.refinement * min(max(needed, _LEAST_RATIO), _MOST_RATIO)
        del runs[:-2]
        runs.append(replace(solve(refinement), refinement=refinement))
    return fine


def resume(
    solve: Solve,
    ladder: Ladder | None,
    scaled: ScaledProblem,
    tol: float,
    *,
    gauge: RunGauge | None = None,
    lopsided: bool = False,
) -> Run:
    """`refine`, guided by the ``ladder`` of a like problem, if there is one.

    The error of a run changes little with the problem. So two coarse runs are made, and the finer
    borrows the ladder's top rung. How far they differ from the rung below shows what that leaves.
    """
    size = scaled.base.size
    if ladder is None:
        return refine(lambda refinement: solve(refinement, None), tol, size, lopsided=lopsided)

    def climb(expected: Run) -> Run:
        return replace(solve(expected.refinement, expected), refinement=expected.refinement)

    if (coarse := climb(ladder.foot)).exact:
        return coarse
    expected = ladder.rungs[0].above(coarse)
    if (fine := climb(expected)).exact:
        return fine
    surprise = _weights_apart(expected, fine) * _error_per_change(fine, size)
    guesses = [rung.above(fine) for rung in ladder.rungs[1:]]
    del expected
    if guesses:
        run = _borrowed(guesses[0], fine, scaled, ladder.error + surprise)
        miss = abs(gauge(run) - 1) if gauge else 0.0
        if max(error := run.error + miss / _GAUGE_SLOPE, miss) <= tol:
            return replace(run, error=error, ladder=replace(ladder, foot=coarse))
        del run

    def further(refinement: float) -> Run:
        guess = guesses.pop() if guesses else None
        if guess and guess.refinement != refinement:
            guess = replace(guess, stops=())
        return solve(refinement, guess)

    return refine(further, tol, size, known=[coarse, fine])


def _borrowed(guess: Run, below: Run, scaled: ScaledProblem, error: float) -> Run:
    """The guess as a distribution. Mending it adds to its error."""
    kept = np.maximum(guess.weights, below.weights / _MOST_BORROWED)
    np.minimum(kept, _MOST_BORROWED * below.weights, out=kept)
    weights = scaled.layout.rescaled(kept, scaled.base)
    error += below.error + l1_distance(weights, guess.weights)
    return replace(guess, weights=weights, error=error)


def _is_finer(fine: Run, coarse: Run) -> bool:
    """In a short solve, the longest stable steps and twice those can be the same steps."""
    return fine.refinement > 1 or not fine.stops or len(fine.stops) > len(coarse.stops)


def _error_per_change(fine: Run, size: int) -> float:
    if fine.refinement <= 1:
        return _NO_ORDER_ERROR
    return _SECOND_ORDER_ERROR if size >= _LARGE and fine.smooth else _FIRST_ORDER_ERROR
