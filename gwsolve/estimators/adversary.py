"""A rule, applied to smoothed losses again and again during training."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats, as_vector
from gwsolve.estimators.task import Task
from gwsolve.graph.averaging import Smoother
from gwsolve.reweighting import Reweighting, as_start, solve_problem
from gwsolve.rules.base import Rule
from gwsolve.samples import Samples

#: The objective is stationary in the weights, so its relative error is far below their L1 error.
_NOISE_PER_ERROR = 0.01


class Attack(NamedTuple):
    """``objective`` is ``⟨weights, losses⟩ − charge``. ``mean`` is under the base weights."""

    weights: Floats
    objective: float
    charge: float
    mean: float

    @property
    def risk(self) -> float:
        return self.objective + self.charge


class Adversary:
    """An ``ess`` becomes a strength on the first losses and is held, so the objective stays put."""

    def __init__(
        self,
        task: Task,
        rule: Rule,
        smoothing: int,
        tol: float,
        say: Callable[[str], None] | None = None,
    ) -> None:
        self.base, self.say = task.base, say
        # A generator, so that each call draws afresh and the fit still repeats.
        self.rule, self.tol = rule.seeded(np.random.default_rng(task.seed)), tol
        #: The relative noise that the solver's own error leaves in the objective.
        self.noise = 0.0
        self.latest: Reweighting | None = None
        graph = task.graph if rule.needs_graph else None
        if task.groups is None:
            self.samples = Samples(task.y.size, None, task.base, graph)
        else:
            self.samples = Samples.of(task.y.size, rule, graph, task.base, task.groups)
        self.smoother = Smoother(task.graph, task.base, smoothing) if smoothing else None

    def attack(self, losses: Floats) -> Attack:
        losses = as_vector(losses, "the estimator's losses")
        seen = self.smoother.smooth(losses) if self.smoother else losses
        problem = self.samples.problem(seen, self.tol, start=as_start(self.samples, self.latest))
        self.latest = result = solve_problem(self.samples, problem, self.rule)
        self.rule, self.noise = result.rule, max(self.noise, _NOISE_PER_ERROR * result.error)
        weights = self.smoother.pull_back(result.weights) if self.smoother else result.weights
        if self.say:
            self.say(f"worst-case loss {result.objective:.6g}")
        charge = result.risk - result.objective
        return Attack(weights, result.objective, charge, mean=float(self.base @ losses))
