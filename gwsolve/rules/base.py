"""What every rule inherits: the ``ess`` search, the cvxpy driver and the hooks for the rest."""

import math
from abc import ABC
from collections.abc import Callable, Iterator
from enum import Flag, auto
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from gwsolve.arguments.arrays import Floats, as_floats
from gwsolve.arguments.parameters import Parameters
from gwsolve.arguments.partitions import Partition
from gwsolve.errors import WeightsError
from gwsolve.numerics.measures import chi_square
from gwsolve.numerics.roots import Crossing, Trial
from gwsolve.problem import Problem, Solution
from gwsolve.solvers.conic import ConicForm, Definition, solve_definition
from gwsolve.solvers.duals import DualForm

DEFAULT_ESS = 0.5
#: The search for an ``ess`` finds the strength to this relative precision, and looks this far.
_STRENGTH_PRECISION, _STRONGEST = 1e-10, 1e100
#: An interior-point method finds weights, and so a strength, no more precisely than this.
_CONIC_PRECISION = 1e-5
#: Weights whose sum is further from 1 than this are wrong, even in single precision.
_SUM_ROUNDING = 1e-6
#: Methods that give what another does by a way of their own, and so do not follow an override.
_SHORTCUTS = {
    "calibrate": "solve",
    "weaker": "solve",
    "outline": "solve",
    "dual": "conic",
    "bounds": "conic",
}


class Property(Flag):
    """What a rule promises beyond what all rules do. `gwsolve.testing.check_rule` tests them."""

    NONE = 0
    #: Scaling the losses changes no weight.
    SCALE_FREE = auto()
    #: The risk is at least the base mean; zero strength and constant losses give the base
    #: weights; permuting the samples permutes the weights.
    ADVERSARIAL = auto()
    #: The objective is convex in the losses with gradient ``weights``, and grows with the radius.
    CONVEX = auto()


class CurvePoint(NamedTuple):
    """One entry of a `RiskCurve`."""

    strength: float
    divergence: float | None
    risk: float
    ess: float


class Rule(Parameters, ABC):
    """A way to reweight samples. Subclasses declare parameters as dataclass fields.

    A subclass writes `solve`, or `conic`, or both. One that overrides a rule's `solve` gets the
    generic `calibrate`, `weaker` and `outline`, and one that overrides its `conic` loses `dual`
    and `bounds`, unless it writes those too.

    `DRORegressor` and `DROClassifier` choose their algorithm by `trains_by_descent` and
    `discounts_outliers`. A subclass that declares `properties` but leaves those two out is taken to
    train by descent if it is ``CONVEX``, and to discount outliers unless it is ``ADVERSARIAL``.
    """

    needs_graph: ClassVar[bool] = False
    #: Whether a rule that needs a graph takes ``cost=`` in its place.
    takes_cost: ClassVar[bool] = False
    #: Whether `conic` cuts time into slices, which are then refined to meet ``tol``.
    is_sliced: ClassVar[bool] = False
    #: Whether radius 0 admits only the base weights. If not, `dual` is given an infinite
    #: multiplier there.
    rests_at_zero: ClassVar[bool] = True
    #: Whether a linear model minimises the objective by quasi-Newton steps, which needs it to be
    #: convex, with the weights as its gradient. Otherwise models are refitted on averaged weights.
    trains_by_descent: ClassVar[bool] = False
    #: Whether refitting forgets its start and keeps the last weights, as suits a robust mean.
    #: Otherwise it keeps the weights whose worst case was least.
    discounts_outliers: ClassVar[bool] = True

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for shortcut, method in _SHORTCUTS.items():
            owner = next(kind for kind in cls.__mro__ if shortcut in vars(kind))
            followed = getattr(owner, method, getattr(Rule, method))
            if followed not in (getattr(cls, method), getattr(Rule, method)):
                setattr(cls, shortcut, getattr(Rule, shortcut))
        for name, infer in _INFERRED_TRAINING.items():
            nearest = next(kind for kind in cls.__mro__ if {name, "properties"} & vars(kind).keys())
            if name not in vars(nearest):
                setattr(cls, name, property(infer))

    def __post_init__(self) -> None:
        if type(self).solve is Rule.solve and type(self).conic is Rule.conic:
            raise TypeError(f"{type(self).__name__} is abstract; write its solve or its conic")
        super().__post_init__()

    def solve(self, problem: Problem) -> Solution:
        """The fast solution, or by default that of `conic`. The strength is never ``ess`` here."""
        return self.solve_conic(problem)

    def solve_held(self, problem: Problem, strata: Partition) -> Solution:
        """Likewise, where each of ``strata`` keeps its base mass."""
        if type(self).solve is Rule.solve:
            return self.solve_conic(problem)
        raise ValueError(f"{type(self).__name__} cannot hold strata; use a ball or CVaR")

    def solution(self, problem: Problem) -> Solution:
        """`solve`, or `solve_held` where the problem has strata."""
        strata = problem.strata
        found = self.solve(problem) if strata is None else self.solve_held(problem, strata)
        if not self.is_built_in:
            _require_distribution(self, found)
        return found

    @property
    def is_built_in(self) -> bool:
        """The package's own rules are tested, so their weights are not checked on every call."""
        return type(self).__module__.startswith("gwsolve.")

    def conic(self, weights: Any, problem: Problem, slices: int) -> ConicForm:
        """The rule's definition, on a cvxpy expression for the weights. It ignores the losses."""
        raise ValueError(f"{type(self).__name__} has no cvxpy form; use solver='auto'")

    def dual(self, losses: Any, multiplier: Any, problem: Problem) -> DualForm | None:
        """The largest ``⟨losses, p⟩ − multiplier·divergence(p)``, as a cvxpy minimisation.

        ``losses`` is a convex vector. ``multiplier`` is a float, or a non-negative affine
        expression; a rule with no radius ignores it. Without this method `worst_case_expression`
        derives a dual from `conic`, which is slower to solve.
        """
        return None

    def bounds(self, problem: Problem, solution: Solution) -> tuple[float, float]:
        """Proven bounds on the true objective, for ``certify=True``. They hold for any solution."""
        raise no_proof(self)

    @property
    def reaches_absent(self) -> bool:
        """Whether samples of zero base weight may receive mass. If so, `solve` is given them."""
        return False

    @property
    def properties(self) -> Property:
        return Property.NONE

    def definition(self, problem: Problem) -> Definition:
        return Definition(
            lambda weights, slices: self.conic(weights, problem, slices), is_sliced=self.is_sliced
        )

    def solve_conic(self, problem: Problem) -> Solution:
        return solve_definition(self.definition(problem), problem)

    def objective(self, risk: float, solution: Solution) -> float:
        return risk - solution.regulariser

    def calibrate(self, problem: Problem, ess: float) -> tuple[Self, Solution]:
        """The weakest rule whose effective sample size falls to ``ess``, and its solution.

        This search suits a first strength that starts from no shift and grows, as `strength_at`.
        """
        name, target = self.strengths[0], 1 / ess - 1

        def evaluate(strength: float) -> Trial[tuple[Self, Solution]]:
            rule = self.with_params(**{name: self.strength_at(strength)})
            solution = rule.solution(problem)
            gauge = chi_square(solution.weights, problem.base) / target if target else 1.0
            return Trial(gauge, (rule, solution), solution.penalty == 0 or strength > _STRONGEST)

        if not target:
            return evaluate(0.0).answer
        # On a graph the effective sample size can rise again, so no stride may skip its dip.
        growth = 2.0 if self.needs_graph else math.inf
        search: Crossing[tuple[Self, Solution]]
        precision = _CONIC_PRECISION if type(self).solve is Rule.solve else _STRENGTH_PRECISION
        search = Crossing(evaluate, precision, slope=1.0, growth=growth)
        return search.find(self.weak_strength(problem, target)).answer

    def weaker(self, problem: Problem, fractions: Floats) -> Iterator[tuple[Self, Solution]]:
        """Solve at rising fractions, within (0, 1), of the way from no shift to this strength."""
        for fraction in fractions:
            rule = self.with_params(**{self.strengths[0]: self.partial_strength(float(fraction))})
            yield rule, rule.solution(problem)

    def outline(self, problem: Problem, fractions: Floats) -> list[CurvePoint] | None:
        """The points of `weaker`, where they cost less without their weights."""
        return None

    def strength_at(self, level: float) -> float:
        """The first strength, at a level that is 0 for no shift and rises with it."""
        return level

    def partial_strength(self, fraction: float) -> float:
        # A divergence is quadratic in the shift.
        return float(getattr(self, self.strengths[0])) * fraction**2

    def weak_strength(self, problem: Problem, target: float) -> float:
        """Where the search for a χ² of ``target`` starts. Best a little too weak."""
        return min(target, 1.0) / 10

    @property
    def target_ess(self) -> float | None:
        """The ``ess`` to calibrate to, or ``None`` where the strength is explicit."""
        given = self.given_strengths()
        if "ess" not in self.strengths or given not in ([], ["ess"]):
            return None
        return float(self.get_params()["ess"]) if given else DEFAULT_ESS


def no_proof(rule: Rule) -> ValueError:
    return ValueError(f"{type(rule).__name__} has no proof of its objective; drop certify=True")


def _require_distribution(rule: Rule, solution: Any) -> None:
    if not isinstance(solution, Solution):
        raise TypeError(f"{rule!r} gave a {type(solution).__name__}; return Solution(weights)")
    weights = as_floats(solution.weights, "weights").ravel()
    if (is_bad := ~(weights >= 0)).any():
        position = int(np.argmax(is_bad))
        raise WeightsError(
            f"{rule!r} breaks the property: weights are not negative or NaN (the one at position "
            f"{position} is {weights[position]}); mend its solve"
        )
    if abs((total := weights.sum()) - 1) > _SUM_ROUNDING:
        raise WeightsError(
            f"{rule!r} breaks the property: weights sum to 1 (they sum to {total:.9g}); "
            "divide them by their sum in its solve"
        )


def _is_convex_once_held(rule: Rule) -> bool:
    """Training turns an ``ess`` into a strength, and any strength stands in for that one."""
    held = rule if rule.target_ess is None else rule.with_params(**{rule.strengths[0]: 0.5})
    return Property.CONVEX in held.properties


_INFERRED_TRAINING: dict[str, Callable[[Rule], bool]] = {
    "trains_by_descent": _is_convex_once_held,
    "discounts_outliers": lambda rule: Property.ADVERSARIAL not in rule.properties,
}
