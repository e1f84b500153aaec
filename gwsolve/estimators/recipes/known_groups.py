"""Known groups: raise each group's weight by its held-out error.

A flexible model's training loss says little about a group's error on new rows.
"""

import numpy as np
from scipy.special import softmax

from gwsolve.arguments.arrays import Floats
from gwsolve.arguments.partitions import Partition
from gwsolve.estimators.recipes.contest import Candidate, Contest, Judged, ascend
from gwsolve.estimators.recipes.settings import Settings
from gwsolve.estimators.task import Learner, Task
from gwsolve.estimators.training_report import Trained

#: Each group is pooled with this many rows of average error, so that a tiny one's noise draws
#: no weight. Thirty rows are about the fewest that say anything about an error rate.
_POOLED_ROWS = 30
#: A group's weight is multiplied by its error, relative to the weighted mean, to this power.
_FIRST_RATE = 0.5
#: As in Rprop, a group's rate grows while its error stays on one side of the mean, and is cut when
#: it crosses. So no one rate need suit both stiff models and flexible ones.
_GROWTH, _CUT = 1.5, 0.5
#: Below a mass in proportion to the root of its own, a group is pulled back up with this force.
#: Otherwise a well-served group is pushed down until chance makes it the worst on new rows.
_PULL = 0.25


class GroupAscent:
    """Exponentiated ascent on the groups' masses, with a rate for each group."""

    def __init__(self, task: Task) -> None:
        assert task.groups is not None
        self.base, self.groups = task.base, Partition.of(task.groups, task.base)
        sizes = 1 / self.groups.sums(self.groups.shares**2)
        self.trust = sizes / (sizes + _POOLED_ROWS)
        self.anchors = np.sqrt(self.groups.masses) * self.trust
        self.anchors /= self.anchors.sum()
        self.rates = np.full(self.groups.count, _FIRST_RATE)
        #: For the latest candidate: the logarithm of each group's error over the weighted mean.
        self.excess = np.zeros(self.groups.count)

    def judge(self, candidate: Candidate) -> Judged:
        groups, mean = self.groups, self.base @ candidate.errors
        errors = mean + self.trust * (groups.means(candidate.errors) - mean)
        if mean:
            masses = groups.sums(candidate.weights)
            excess = np.log(errors / (masses @ errors))
            excess += _PULL * np.maximum(np.log(self.anchors / masses), 0)
            excess -= masses @ excess
            agreement = excess * self.excess
            self.rates *= np.select([agreement > 0, agreement < 0], [_GROWTH, _CUT], 1.0)
            self.excess = excess
        return Judged(candidate, groups.shares * (groups.codes == errors.argmax()), errors.max())

    def move(self, latest: Judged, stride: float) -> Floats:
        logs = np.log(self.groups.sums(latest.candidate.weights))
        return self.groups.divided(softmax(logs + stride * self.rates * self.excess))


def raise_worst_groups(learner: Learner, settings: Settings) -> Trained:
    contest, ascent = Contest(learner, settings, is_free=True), GroupAscent(learner.task)
    entries = ascend(contest, ascent.judge, ascent.move)
    return contest.finish(entries[0], contest.best(entries), "the worst group")
