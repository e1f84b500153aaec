"""What one solve gives, and what it leaves for the solve of a like problem."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.numerics.measures import chi_square

#: A run guides another whose time is within this factor. Further off it saves nothing.
_LIKE_TIME = 1.3
#: d log(cost) / d log(time) at short times.
_COST_SLOPE = 2.0


@dataclass(frozen=True, eq=False)
class Run:
    """One solve, in a `ScaledProblem`'s order and units. An ``exact`` one took no steps.

    A ``smooth`` one is at least second order: it had no implicit steps, no flow's entropy, and no
    few nodes far faster than the rest.
    """

    weights: Floats
    time: float
    cost: float = 0.0
    error: float = 0.0
    exact: bool = False
    smooth: bool = False
    refinement: float = 2.0
    #: Where a sweep's steps ended, as fractions of its time.
    stops: tuple[float, ...] = ()
    #: With entropy, the potential whose sweep over unit time gave the weights.
    potential: Floats | None = None
    #: d log χ² / d log(time), where χ² is known to have risen all the way here. Otherwise 0.
    slope: float = 0.0
    ladder: "Ladder | None" = None


class Rung(NamedTuple):
    """What shorter steps changed: differences, which need few digits, and ratios."""

    refinement: float
    stops: tuple[float, ...]
    weights: np.ndarray
    potential: np.ndarray | None
    time: float
    cost: float

    @classmethod
    def between(cls, coarse: Run, fine: Run) -> "Rung":
        def difference(new: Floats, old: Floats) -> np.ndarray:
            with np.errstate(over="ignore"):
                return np.subtract(new, old, out=np.empty(new.size, np.float32))

        new, old = fine.potential, coarse.potential
        return cls(
            fine.refinement,
            fine.stops,
            weights=difference(fine.weights, coarse.weights),
            potential=None if new is None or old is None else difference(new, old),
            time=fine.time / coarse.time,
            cost=fine.cost / coarse.cost if coarse.cost else 1.0,
        )

    def above(self, run: Run) -> Run:
        """What ``run`` would be if these steps changed it as much. Weights may be negative."""
        potential = run.potential
        if potential is not None and self.potential is not None:
            potential = potential + self.potential
        return replace(
            run,
            weights=run.weights + self.weights,
            potential=potential,
            time=run.time * self.time,
            cost=run.cost * self.cost,
            refinement=self.refinement,
            stops=self.stops,
        )


@dataclass(frozen=True, eq=False)
class Ladder:
    """The last two or three runs of a solve: the coarsest, and the rungs up from it.

    ``error`` is what a run takes on by borrowing the top rung: that of the runs at its two ends.
    """

    foot: Run
    rungs: tuple[Rung, ...]
    error: float

    @classmethod
    def of(cls, runs: Sequence[Run], error: float) -> "Ladder":
        rungs = tuple(Rung.between(*pair) for pair in pairwise(runs))
        return cls(runs[0], rungs, error + runs[-2].error)

    def stretched(self, factor: float) -> "Ladder":
        return replace(self, foot=replace(self.foot, time=self.foot.time * factor))

    def to_time(self, time: float) -> "Ladder | None":
        """Aimed at another strength, or ``None`` where that is far off. Likewise the next two."""
        # Runs that located a strength each had a time of their own, which their rungs include.
        if any(rung.time != 1 for rung in self.rungs):
            stops = tuple(rung._replace(time=1.0) for rung in self.rungs[:1])
            return replace(self, rungs=stops).to_time(time)
        return self._aimed(time / self.foot.time)

    def to_cost(self, cost: float) -> "Ladder | None":
        return self._aimed((cost / self.foot.cost) ** (1 / _COST_SLOPE)) if self.foot.cost else None

    def to_chi_square(self, target: float, base: Floats) -> "Ladder | None":
        """χ² can fall again, and only its first crossing is wanted, so it must have kept rising."""
        ratio = target / chi_square(self.foot.weights, base)
        if not self.foot.slope or self._aimed(ratio) is None:
            return None
        with np.errstate(over="ignore"):
            return self._aimed(float(np.power(ratio, 1 / self.foot.slope)))

    def _aimed(self, factor: float) -> "Ladder | None":
        return self.stretched(factor) if 1 / _LIKE_TIME <= factor <= _LIKE_TIME else None
