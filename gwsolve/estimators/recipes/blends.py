"""Weights part of the way from the base ones to a single shift."""

from collections.abc import Callable

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.estimators.recipes.contest import Candidate, Contest, Judged


class Blends:
    """Candidates by their share of the way to ``shift``. None is fitted twice."""

    def __init__(self, contest: Contest, shift: Floats) -> None:
        self.contest, self.shift = contest, shift
        self.tried = {0.0: contest.ordinary}

    def at(self, share: float) -> Candidate:
        if share not in self.tried:
            base = self.contest.task.base
            self.tried[share] = self.contest.enter((1 - share) * base + share * self.shift)
        return self.tried[share]

    def strongest(self, is_allowed: Callable[[Candidate], bool], spare: int = 0) -> Candidate:
        """The whole shift, or by bisection, until only ``spare`` rounds are left."""
        low, high, share = 0.0, 1.0, 1.0
        while low < share and (share in self.tried or self.contest.rounds_left > spare):
            low, high = (share, high) if is_allowed(self.at(share)) else (low, share)
            share = (low + high) / 2
        return self.tried[low]

    def entries(self, is_allowed: Callable[[Candidate], bool]) -> list[Judged]:
        """The ordinary fit, then `strongest` or, for validation rows, evenly spaced shares."""
        if self.contest.task.validation:
            shares = np.linspace(0, 1, max(self.contest.rounds_left, 0) + 1)[1:]
            candidates = [self.at(float(share)) for share in shares]
        else:
            candidates = [self.strongest(is_allowed)]
        ordinary = Judged(self.contest.ordinary, self.shift, np.inf)
        return [ordinary, *(Judged.on(each, self.shift) for each in candidates)]
