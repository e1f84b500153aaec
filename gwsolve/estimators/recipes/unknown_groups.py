"""Unknown groups: refit on a running average of the geometric worst cases of expected losses."""

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.estimators.adversary import Adversary
from gwsolve.estimators.minimax import averaging_step
from gwsolve.estimators.recipes.contest import Candidate, Contest, Judged, ascend
from gwsolve.estimators.recipes.settings import Settings
from gwsolve.estimators.task import Learner, Task
from gwsolve.estimators.training_report import Trained
from gwsolve.expected import Folds, NeighbourMeans, expected_losses
from gwsolve.graph.averaging import Smoother
from gwsolve.reweighting import reweight
from gwsolve.rules.cvar import CVaR
from gwsolve.rules.geometric_wasserstein import GeometricWasserstein

#: The strongest shift. The running average approaches it, and held-out rows say where to stop.
_ESS = 0.3
#: Rounds of averaging, which spread the weight that a worst case piles on each local maximum.
_SMOOTHING = 2
#: Expected losses are far noisier than this L1 error of the weights.
_TOL = 1e-2
#: Candidates are compared on this share of the rows, those with the highest expected loss.
_WORST_SERVED = 0.1


class WorstCaseAscent:
    """Holds the latest candidate's expected losses, and their worst case once it is asked for."""

    def __init__(self, task: Task, smoothing: int) -> None:
        self.task, self.steps = task, 0
        self.folds = Folds.deal(task.y.size, np.random.default_rng(task.seed))
        self.neighbours = NeighbourMeans(Smoother(task.graph, task.base, 1), self.folds)
        self.adversary = Adversary(task, GeometricWasserstein(ess=_ESS), smoothing, _TOL)
        self.expected = np.zeros(task.y.size)
        self.worst: Floats | None = None

    def judge(self, candidate: Candidate) -> Judged:
        task, losses = self.task, self.task.bounded_losses(candidate.predictions)
        self.expected = expected_losses(losses, task.base, self.folds, neighbours=self.neighbours)
        self.worst, self.steps = None, self.steps + 1
        focus = reweight(self.expected, CVaR(_WORST_SERVED), base_weights=task.base).weights
        return Judged.on(candidate, focus)

    def move(self, latest: Judged, stride: float) -> Floats:
        if self.worst is None:
            self.worst = self.adversary.attack(self.expected).weights
        weights = latest.candidate.weights
        return weights + stride * averaging_step(self.steps) * (self.worst - weights)


def follow_worst_cases(learner: Learner, settings: Settings) -> Trained:
    ascent = WorstCaseAscent(learner.task, settings.smoothing_or(_SMOOTHING))
    contest = Contest(learner, settings)
    entries = ascend(contest, ascent.judge, ascent.move)
    return contest.finish(entries[0], contest.best_if_clear(entries), "the worst-served tenth")
