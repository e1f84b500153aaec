"""Candidate weights, judged on held-out rows: what each costs, and which one wins."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.estimators.recipes.settings import Settings
from gwsolve.estimators.task import Learner, cross_fit, sample_errors
from gwsolve.estimators.training_report import Trained, TrainingReport
from gwsolve.estimators.wrapped import predictions

#: The default ``max_cost``: of accuracy, and as a share of the RMSE.
_ACCURACY_COST, _RMSE_COST = 0.01, 0.02
#: Each round costs three fits. With the ordinary fit's three and the last one, that makes 25.
ROUNDS = 7
#: A cost must be within its limit, and a gain above zero, by this many standard errors.
_MARGIN = 1.0


@dataclass(frozen=True, eq=False)
class Candidate:
    """The held-out predictions and errors of models that were fitted under ``weights``."""

    weights: Floats
    predictions: Floats
    errors: Floats
    validation_error: float


class Judged(NamedTuple):
    """``focus`` is the weights of the candidate's worst case. The least ``score`` wins."""

    candidate: Candidate
    focus: Floats
    score: float

    @classmethod
    def on(cls, candidate: Candidate, focus: Floats) -> "Judged":
        return cls(candidate, focus, float(focus @ candidate.errors))


class Difference(NamedTuple):
    """A difference between two means, and its standard error."""

    size: float
    error: float

    @classmethod
    def between(cls, before: Judged, after: Judged) -> "Difference":
        """Each mean is under its own focus. The rows are the same, so the error is paired."""
        old, new = (float(each.focus @ each.candidate.errors) for each in (before, after))
        terms = after.focus * (after.candidate.errors - new)
        terms -= before.focus * (before.candidate.errors - old)
        return cls(new - old, float(np.linalg.norm(terms)))


class Contest:
    """With ``is_free``, or with validation rows, the mean may suffer unless ``max_cost`` is set."""

    def __init__(self, learner: Learner, settings: Settings, is_free: bool = False) -> None:
        self.learner, self.task, self.settings = learner, learner.task, settings
        usual = _RMSE_COST if self.task.classes is None else _ACCURACY_COST
        usual = np.inf if is_free or self.task.validation else usual
        self.max_cost = usual if settings.max_cost is None else settings.max_cost
        self.metric = "RMSE" if self.task.classes is None else "error rate"
        self.rounds = -1
        self.ordinary = self.enter(self.task.base)

    def enter(self, weights: Floats) -> Candidate:
        task, (models, held_out) = self.task, cross_fit(self.learner, weights)
        validation_error = np.nan
        if task.validation:
            X, y = task.validation
            answers = (predictions(self.learner.export(m), X, task.classes) for m in models)
            validation_error = float(np.mean([sample_errors(y, each) for each in answers]))
        candidate = Candidate(weights, held_out, task.errors(held_out), validation_error)
        self.rounds += 1
        name = f"round {self.rounds}" if self.rounds else "ordinary fit"
        self.settings.say(f"{name}: held-out {self.metric} {self.mean(candidate):.4g}")
        return candidate

    @property
    def rounds_left(self) -> int:
        return (self.settings.max_iter or ROUNDS) - self.rounds if self.task.folds else 0

    def mean(self, candidate: Candidate, focus: Floats | None = None) -> float:
        """In the report's metric, on all rows or under ``focus``."""
        return self._in_metric(
            Judged.on(candidate, self.task.base if focus is None else focus).score
        )

    def _in_metric(self, error: float) -> float:
        return float(np.sqrt(error) if self.task.classes is None else error)

    def is_affordable(self, candidate: Candidate) -> bool:
        if candidate is self.ordinary or self.max_cost == np.inf:
            return True
        before = Judged.on(self.ordinary, self.task.base)
        rise = Difference.between(before, Judged.on(candidate, self.task.base))
        limit = self.max_cost
        if self.task.classes is None:
            limit = ((1 + limit) ** 2 - 1) * before.score
        return rise.size + _MARGIN * rise.error <= limit

    def best(self, entries: list[Judged]) -> Judged:
        """Of the affordable ones. The first entry is the ordinary fit's, and wins a tie."""
        allowed = [each for each in entries if self.is_affordable(each.candidate)]
        if self.task.validation:
            return min(allowed, key=lambda each: each.candidate.validation_error)
        return min(allowed, key=lambda each: each.score)

    def best_if_clear(self, entries: list[Judged]) -> Judged:
        """`best`, but the ordinary fit stays unless the gain stands out from its noise."""
        best = self.best(entries)
        change = Difference.between(entries[0], best)
        return best if self.task.validation or change.size < -_MARGIN * change.error else entries[0]

    def finish(self, before: Judged, after: Judged, worst_case: str, reason: str = "") -> Trained:
        """Fit on all rows under the winner's weights."""
        old, new = before.candidate, after.candidate
        validation = self._in_metric(old.validation_error), self._in_metric(new.validation_error)
        report = TrainingReport(
            metric=self.metric,
            worst_case=worst_case,
            mean_before=self.mean(old),
            mean_after=self.mean(new),
            worst_before=self.mean(old, before.focus),
            worst_after=self.mean(new, after.focus),
            is_held_out=bool(self.task.folds),
            max_cost=self.max_cost,
            kept_ordinary=new is self.ordinary,
            reason=reason or self._reason(new is self.ordinary, worst_case),
            validation=validation if self.task.validation else None,
        )
        return Trained(self.learner.fit(new.weights), new.weights, max(self.rounds, 1), report)

    def _reason(self, is_ordinary: bool, worst_case: str) -> str:
        if not self.task.folds:
            return "there are too few rows to hold any out"
        target = "the validation rows" if self.task.validation else worst_case
        limit = "" if self.max_cost == np.inf else f" within max_cost={self.max_cost:g}"
        if is_ordinary:
            return f"no weights{limit} clearly helped {target}"
        return f"these weights did best{limit} for {target}"


def ascend(
    contest: Contest, judge: Callable[[Candidate], Judged], move: Callable[[Judged, float], Floats]
) -> list[Judged]:
    """Every candidate of an ascent from the ordinary fit, which comes first.

    ``move`` gives the next weights, for a stride of at most 1. A step that costs too much is taken
    back, and halves the stride.
    """
    entries, stride = [latest := judge(contest.ordinary)], 1.0
    for _ in range(contest.rounds_left):
        candidate = contest.enter(move(latest, stride))
        if contest.is_affordable(candidate):
            entries.append(latest := judge(candidate))
            worst = contest.mean(candidate, latest.focus)
            contest.settings.say(f"  worst case {worst:.4g}")
        else:
            stride /= 2
    return entries
