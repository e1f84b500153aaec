"""CVaR with strata held: the worst share of each stratum."""

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.arguments.partitions import Partition
from gwsolve.numerics.measures import chi_square
from gwsolve.numerics.roots import Crossing, Trial
from gwsolve.problem import Problem


class HeldTails:
    """For each row, the share of its stratum that has a larger loss, and the same loss."""

    def __init__(self, problem: Problem, strata: Partition) -> None:
        self.base, self.strata = problem.base, strata
        order = np.argsort(-problem.losses)
        # NumPy sorts narrow integers in linear time.
        narrow = strata.codes[order].astype(np.min_scalar_type(strata.count))
        order = order[np.argsort(narrow, kind="stable")]
        losses, codes = problem.losses[order], strata.codes[order]
        starts_stratum = np.append(True, codes[1:] != codes[:-1])
        starts_tie = starts_stratum | np.append(True, losses[1:] != losses[:-1])
        ties = np.empty(order.size, np.intp)
        ties[order] = np.cumsum(starts_tie) - 1
        tied = np.bincount(ties, strata.shares)
        passed = np.cumsum(tied) - tied
        above = passed - passed[starts_stratum[starts_tie]][codes[starts_tie]]
        self.above, self.tied = above[ties], tied[ties]

    def weights(self, alpha: float) -> Floats:
        if alpha == 1:
            return self.base.copy()
        taken = np.clip(alpha - self.above, 0.0, self.tied) / self.tied
        return self.strata.rescaled(self.base * taken)

    def alpha_for(self, ess: float) -> float:
        """The largest share whose effective sample size is ``ess``, or that takes only the tops."""
        least = min(float(self.tied.min(where=self.above == 0, initial=1.0)), 1.0)

        def evaluate(odds: float) -> Trial[float]:
            alpha = max(1 / (1 + odds), least)
            shift = chi_square(self.weights(alpha), self.base)
            return Trial(shift / (1 / ess - 1), alpha, last=alpha == least)

        return 1.0 if ess == 1 else Crossing(evaluate, 1e-10, slope=1.0).find(1 / ess - 1).answer
