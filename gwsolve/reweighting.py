"""The entry point, and its result."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gwsolve.arguments.arrays import (
    Floats,
    as_distribution,
    as_floats,
    as_vector,
    require_choice,
    require_number,
)
from gwsolve.errors import ConvergenceError
from gwsolve.graph.graph import Graph, as_graph
from gwsolve.numerics.measures import chi_square, inner
from gwsolve.problem import Problem, Solution
from gwsolve.rules.base import Rule
from gwsolve.solvers.conic import require_small
from gwsolve.solvers.devices.choice import require_cuda

#: A looser ``tol`` saves no steps, and would let the stopping tests pass on nothing.
_LOOSEST = 0.1
SOLVERS = ("auto", "cvxpy")


@dataclass(frozen=True, eq=False)
class Reweighting:
    """The result of `reweight`.

    Attributes
    ----------
    weights
        One a sample, in the input's order; non-negative and summing to 1.
    risk
        ``⟨losses, weights⟩``.
    objective
        The value that was maximised. For a ball its gradient in the losses is ``weights``.
    divergence
        The distance from the base weights, in the units of ``radius``, where the rule has one.
    penalty
        The radius's multiplier, likewise; 0 where the radius does not bind.
    rule
        The rule, with ``ess`` replaced by the strength that was found.
    ess
        The effective sample size as a fraction: ``1 / Σ p²/q``.
    error
        The solver's estimate of the L1 error of the weights.
    """

    weights: Floats = field(repr=False)
    risk: float
    objective: float
    divergence: float | None
    penalty: float | None
    rule: Rule
    ess: float
    error: float

    @property
    def sample_weight(self) -> Floats:
        """``n·weights``, the scale that scikit-learn's regularisers expect."""
        return self.weights.size * self.weights


def reweight(
    losses: Any,
    rule: Rule,
    *,
    graph: Any = None,
    base_weights: Any = None,
    solver: str = "auto",
    tol: float = 1e-3,
    device: str = "cpu",
) -> Reweighting:
    """Reweight samples by their losses.

    Parameters
    ----------
    losses
        One real number a sample.
    rule
        For example ``GeometricWasserstein(ess=0.5)``, ``KL(radius=0.1)`` or ``Huber()``.
    graph
        A `Graph`, or anything that it accepts. Rules that need none ignore it.
    base_weights
        Non-negative, at any scale; uniform by default. A zero leaves its sample out.
    solver
        ``"auto"`` is the fast path. ``"cvxpy"`` solves the rule's definition, on small problems.
    tol
        The L1 error allowed in the weights. Closed forms are exact whatever it is.
    device
        ``"cpu"``, or ``"cuda"`` to run the sweep and the flow on a GPU.

    Raises
    ------
    ConvergenceError
        If ``tol`` cannot be reached.

    Examples
    --------
    >>> from gwsolve import ChiSquare
    >>> result = reweight([0.0, 1.0], ChiSquare(ess=0.8))
    >>> result.weights.round(3), round(result.rule.radius, 3)
    (array([0.25, 0.75]), 0.25)
    """
    require_choice(solver, "solver", SOLVERS)
    losses = as_vector(losses, "losses")
    samples = Samples.of(losses.size, rule, graph, base_weights)
    return samples.reweight(samples.problem(losses, tol, device), rule, solver)


@dataclass(frozen=True, eq=False)
class Samples:
    """The checked base weights and graph of the samples that are present, for reuse."""

    size: int
    present: np.ndarray | None
    base: Floats
    graph: Graph | None

    @classmethod
    def of(cls, size: int, rule: Rule, graph: Any, base_weights: Any) -> "Samples":
        require_rule(rule)
        base = as_distribution(base_weights, "base_weights", size)
        if rule.needs_graph and graph is None:
            raise ValueError(
                f"{type(rule).__name__} needs a graph; pass graph=knn_graph(X), or your own"
            )
        graph = as_graph(graph, size) if rule.needs_graph else None
        if base_weights is None or base.min() > 0:
            return cls(size, None, base, graph)
        present = base > 0
        return cls(size, present, base[present], graph and graph.subgraph(present))

    def problem(self, losses: Floats, tol: float = 1e-3, device: str = "cpu") -> Problem:
        require_number(tol, "tol", "(0, inf)")
        require_choice(device, "device", ("cpu", "cuda"))
        if device == "cuda":
            require_cuda()
        losses = losses if self.present is None else losses[self.present]
        problem = Problem(losses, self.base, self.graph, min(float(tol), _LOOSEST), device)
        if problem.spread == math.inf:
            raise ValueError("losses span more than the largest float; divide them by a constant")
        return problem

    def reweight(self, problem: Problem, rule: Rule, solver: str = "auto") -> Reweighting:
        if solver == "cvxpy":
            require_small(problem)
        if (ess := rule.target_ess) is not None:
            rule, solution = rule.calibrate(problem, ess)
        if solver == "cvxpy":
            solution = rule.solve_conic(problem)
        elif ess is None:
            solution = rule.solve(problem)
        return self.result(problem, rule, solution)

    def result(self, problem: Problem, rule: Rule, solution: Solution) -> Reweighting:
        weights = as_floats(solution.weights, "weights")
        if weights.shape != self.base.shape:
            raise ValueError(
                f"{rule!r} gave weights of shape {weights.shape}, not {self.base.shape}"
            )
        risk, shift = inner(problem.losses, weights), chi_square(weights, self.base)
        if not math.isfinite(risk):
            raise ConvergenceError(
                f"{rule!r} overflowed; narrow the range of the losses or weights"
            )
        # Rounding must not carry a mean past the losses.
        risk = min(max(risk, problem.extremes[0]), problem.extremes[1])
        return Reweighting(
            weights=self.expand(weights),
            risk=risk,
            objective=rule.objective(risk, solution),
            divergence=solution.divergence,
            penalty=solution.penalty,
            rule=rule,
            ess=1 / (1 + shift),
            error=float(solution.error),
        )

    def expand(self, values: Floats) -> Floats:
        """With a zero for each absent sample."""
        if self.present is None:
            return values
        full = np.zeros(self.size)
        full[self.present] = values
        return full


def require_rule(rule: Any) -> None:
    if not isinstance(rule, Rule):
        raise TypeError(f"rule must be a rule instance, such as KL(radius=0.1), not {rule!r}")
    rule.validate()
