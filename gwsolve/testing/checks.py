"""The properties of a rule, each as a function that raises ``AssertionError``."""

import warnings
from collections.abc import Callable

import hypothesis
import numpy as np

from gwsolve.problem import Problem
from gwsolve.rules.base import Property, Rule
from gwsolve.samples import require_rule
from gwsolve.testing.case import TOL, VALUE_SLACK, WEIGHT_SLACK, Case, solve_example
from gwsolve.testing.divergence import Measured, measure_divergence
from gwsolve.testing.strategies import Example, examples

#: A sum of a dozen values is exact to far better than this.
_ROUNDING = 1e-9
#: A base weight that moves no answer by as much as the slack.
_VANISHING = 1e-14
#: cvxpy is solved ten times more loosely than the fast path.
_CONIC_SLACK = 5 * VALUE_SLACK


def check_rule(rule: Rule, *, max_examples: int = 25, seed: int = 0, min_size: int = 8) -> None:
    """Test what every rule must do, and what ``rule.properties`` declares, on generated problems.

    The divergence is measured from the weights, by the rule's cvxpy form. Without one it cannot
    be, and a warning says so. It is resolved to about 0.1%, and to 1e-6 at best.

    Parameters
    ----------
    rule
        The rule, with the strength to test it at.
    max_examples
        How many problems to generate.
    seed
        Seeds the problems, and a rule that has no seed.
    min_size
        The problems have from this many samples to six more.

    Raises
    ------
    AssertionError
        With the property, and the smallest problem that breaks it.
    """
    require_rule(rule)
    checks = [check for needs, check in _CHECKS if needs in rule.properties]
    _for_examples(rule, checks, max_examples, seed, min_size)


def check_against_cvxpy(
    rule: Rule, *, max_examples: int = 10, seed: int = 0, min_size: int = 8
) -> None:
    """Test that the fast solution is feasible, and as good as that of the rule's cvxpy form.

    The parameters and the error are those of `check_rule`.
    """
    require_rule(rule)
    _for_examples(rule, [_matches_cvxpy, _spends_what_it_says], max_examples, seed, min_size)


def _for_examples(
    rule: Rule, checks: list[Callable[[Case], None]], count: int, seed: int, min_size: int
) -> None:
    rule = rule.seeded(seed)

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(examples(min_size, min_size + 6))
    def run(example: Example) -> None:
        case = Case(rule, example, solve_example(rule, example), np.random.default_rng(seed))
        for check in checks:
            check(case)

    run()


def _is_distribution(case: Case) -> None:
    weights = case.result.weights
    case.require(weights.min() >= 0, "weights are not negative")
    case.require(abs(weights.sum() - 1) <= _ROUNDING, "weights sum to 1")


def _repeats(case: Case) -> None:
    again = case.solve(case.rule.with_params())
    case.require(
        np.array_equal(again.weights, case.result.weights), "the same input gives the same weights"
    )


def _ignores_offset(case: Case) -> None:
    shifted = case.solve(losses=case.losses + 100)
    case.require_same(shifted.weights, case.result.weights, "adding a constant changes no weight")


def _ignores_vanishing_sample(case: Case) -> None:
    """A zero base weight never reaches a rule, so this one is only next to zero."""
    more = case.solve(
        losses=np.append(case.losses, case.losses.min()),
        graph=np.pad(case.example.graph.to_scipy().toarray(), (0, 1)),
        base_weights=np.append(case.base, _VANISHING),
    )
    case.require_same(
        more.weights,
        np.append(case.result.weights, 0),
        "a sample with the least loss and next to no base weight changes no weight",
    )


def _ignores_scale(case: Case) -> None:
    for factor in (1e-9, 1e160):
        scaled = case.solve(losses=factor * case.losses)
        case.require_same(
            scaled.weights, case.result.weights, f"scaling the losses by {factor} changes no weight"
        )


def _raises_risk(case: Case) -> None:
    low, high = case.base @ case.losses - _ROUNDING, case.losses.max() + _ROUNDING
    case.require(
        low <= case.result.risk <= high, "risk lies between the base mean and the largest loss"
    )


def _rests(case: Case) -> None:
    flat = case.solve(losses=np.full(case.losses.size, 0.3))
    case.require_same(flat.weights, case.base, "constant losses give the base weights")
    for name, zero in (("radius", 0.0), ("time", 0.0), ("ess", 1.0)):
        if name in case.rule.strengths:
            still = case.solve(case.rule.with_params(**{name: zero}))
            case.require_same(still.weights, case.base, f"{name}={zero} gives the base weights")


def _permutes(case: Case) -> None:
    order = case.noise.permutation(case.losses.size)
    graph = case.example.graph.subgraph(order)
    moved = case.solve(losses=case.losses[order], graph=graph, base_weights=case.base[order])
    case.require_same(
        moved.weights, case.result.weights[order], "permuting samples permutes weights"
    )


def _is_convex(case: Case) -> None:
    for length in (0.05, 1.0):
        step = length * case.noise.uniform(-1, 1, case.losses.size)
        for move in (step, -step):
            gain = case.solve(losses=case.losses + move).objective - case.result.objective
            case.require(
                gain >= case.result.weights @ move - VALUE_SLACK,
                "the objective is convex in the losses, with the weights as its gradient",
            )


def _grows_with_radius(case: Case) -> None:
    if (radius := getattr(case.rule, "radius", None)) is not None:
        wider = case.solve(case.rule.with_params(radius=2 * radius))
        case.require(
            wider.objective >= case.result.objective - VALUE_SLACK,
            "the objective grows with the radius",
        )


def _matches_cvxpy(case: Case) -> None:
    fast, conic = case.result, case.solve(case.result.rule, "cvxpy")
    objective = case.solve(fast.rule).objective
    case.require(
        abs(objective - conic.objective) <= _CONIC_SLACK,
        f"the objective is cvxpy's ({objective:.6g} against {conic.objective:.6g})",
    )


def _spends_what_it_says(case: Case) -> None:
    rule, said = case.result.rule, case.result.divergence
    problem = Problem(case.losses, case.base, case.example.graph if rule.needs_graph else None)
    spent = measure_divergence(rule, problem, case.result.weights)
    if spent is None:
        if said is not None:
            warnings.warn(f"{rule!r} has no cvxpy form, so its divergence is trusted", stacklevel=1)
        spent = Measured(said or 0.0, TOL * (said or 0.0))
    case.require(not np.isnan(spent.value), "the weights meet the constraints of its cvxpy form")
    if (radius := getattr(rule, "radius", None)) is not None:
        case.require(
            said is not None and spent.value <= radius + spent.error,
            f"divergence is within the radius (the weights are at {spent.value:.6g})",
        )
    # With nothing to gain, a rule may count its budget as spent although no weight moves.
    if said is not None and np.abs(case.result.weights - case.base).sum() > WEIGHT_SLACK:
        case.require(
            said == spent.value or abs(said - spent.value) <= spent.error,
            f"divergence is that of the weights ({said:.6g} against {spent.value:.6g})",
        )


_CHECKS: list[tuple[Property, Callable[[Case], None]]] = [
    (Property.NONE, _is_distribution),
    (Property.NONE, _repeats),
    (Property.NONE, _ignores_offset),
    (Property.SCALE_FREE, _ignores_scale),
    (Property.ADVERSARIAL, _raises_risk),
    (Property.ADVERSARIAL, _rests),
    (Property.ADVERSARIAL, _permutes),
    (Property.ADVERSARIAL, _ignores_vanishing_sample),
    (Property.CONVEX, _is_convex),
    (Property.CONVEX, _grows_with_radius),
    (Property.NONE, _spends_what_it_says),
]
