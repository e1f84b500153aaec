"""What a solve on a graph leaves in `Solution.resume`, and whether a later one can use it.

This decides only the time taken. `resume` checks its answer whatever ladder it is given.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.errors import ConvergenceError
from gwsolve.problem import Problem
from gwsolve.solvers.ode.runs import Ladder, Run
from gwsolve.solvers.scaled import ScaledProblem

#: Problems are alike while their onsets are this close in L1, and their entropies relatively.
#: Unrelated losses give about 1, and noise of a tenth of the gaps between neighbours about 0.1.
_ALIKE = 0.3


@dataclass(frozen=True, eq=False)
class Precedent:
    """The ladder of a solve, and the problem on which a chain of such solves began.

    Attributes
    ----------
    method
        Which solver it suits.
    onset
        Each node's share of ⟨q, H(ℓ)⟩. It reflects the losses, the base and the graph at once.
    entropy, ladder
        In units in which ⟨q, H(ℓ)⟩ is 1, so that the losses' scale does not matter.
    potential
        That of the answer, from which its proof starts.
    """

    method: str
    tol: float
    onset: np.ndarray
    entropy: float
    ladder: Ladder | None = None
    potential: Floats | None = None

    @classmethod
    def of(
        cls, problem: Problem, scaled: ScaledProblem, method: str, entropy: float
    ) -> "Precedent":
        """The problem's start where that is alike, and otherwise a new one with no ladder."""
        onset = scaled.base * scaled.passes.download(scaled.probe.slope)
        onset /= _pace(scaled) ** 2
        fresh = cls(method, problem.tol, onset.astype(np.float32), entropy / _pace(scaled))
        earlier = problem.start and problem.start.resume
        if isinstance(earlier, cls) and earlier.ladder and fresh._is_like(earlier):
            return replace(earlier, tol=problem.tol)
        return fresh

    def follow(
        self, solve: Callable[[Ladder | None], Run], scaled: ScaledProblem
    ) -> tuple[Run, "Precedent"]:
        """Solve from the ladder, or afresh if that fails. Also give the next solve's precedent."""
        run = None
        if self.ladder:
            with suppress(ConvergenceError):
                run = solve(self.ladder.stretched(1 / _pace(scaled)))
        run = run or solve(None)
        ladder = run.ladder and run.ladder.stretched(_pace(scaled))
        return run, replace(self, ladder=ladder, potential=run.potential)

    def _is_like(self, earlier: "Precedent") -> bool:
        # The steps of a tighter solve would cost more than a fresh start.
        return (
            (self.method, self.onset.size) == (earlier.method, earlier.onset.size)
            and self.tol <= earlier.tol
            and math.isclose(self.entropy, earlier.entropy, rel_tol=_ALIKE)
            and bool(np.abs(self.onset - earlier.onset).sum() <= _ALIKE)
        )


def _pace(scaled: ScaledProblem) -> float:
    return math.sqrt(scaled.probe.energy) or 1.0
