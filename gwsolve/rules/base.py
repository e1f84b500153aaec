"""What every rule inherits: parameter handling, the ``ess`` search and the cvxpy driver."""

import copy
import dataclasses
import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from enum import Flag, auto
from typing import Any, ClassVar, Self, dataclass_transform

from gwsolve.arguments.arrays import Floats, require_number
from gwsolve.arguments.partitions import Partition
from gwsolve.numerics.measures import chi_square
from gwsolve.numerics.roots import Crossing, Trial
from gwsolve.problem import Problem, Solution
from gwsolve.solvers.conic import ConicForm, Definition, solve_definition
from gwsolve.solvers.duals import DualForm

DEFAULT_ESS = 0.5
#: The search for an ``ess`` finds the strength to this relative precision, and looks this far.
_STRENGTH_PRECISION, _STRONGEST = 1e-10, 1e100
#: These strengths enter a dual linearly, so a cvxpy model can change them without compiling again.
_SYMBOLIC = ("radius", "penalty")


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


@dataclass_transform(field_specifiers=(dataclasses.field,))
class Rule(ABC):
    """A way to reweight samples. Subclasses declare parameters as dataclass fields.

    A subclass writes `solve`, and `conic` if it is to work with cvxpy. `DRORegressor` and
    `DROClassifier` choose their algorithm by `trains_by_descent` and `discounts_outliers`.
    A subclass that declares `properties` but leaves those two out is taken to train by descent
    if it is ``CONVEX``, and to discount outliers unless it is ``ADVERSARIAL``.
    """

    #: The parameters of which at most one is given. ``ess`` is calibrated into the first.
    strengths: ClassVar[tuple[str, ...]] = ()
    #: The interval that each numeric parameter must lie in, unless it is ``None``.
    ranges: ClassVar[dict[str, str]] = {}
    needs_graph: ClassVar[bool] = False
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
        has_own_init = "__init__" in vars(cls)
        dataclasses.dataclass(cls, eq=False, repr=False)
        if not has_own_init:
            cls.__init__ = _asking_for_names(cls.__init__)  # type: ignore[method-assign]
        for name, infer in _INFERRED_TRAINING.items():
            nearest = next(kind for kind in cls.__mro__ if {name, "properties"} & vars(kind).keys())
            if name not in vars(nearest):
                setattr(cls, name, property(infer))

    def __post_init__(self) -> None:
        if symbols := self.symbols():
            type(self)(**self.get_params() | dict.fromkeys(symbols, 1.0))
        else:
            self.validate()

    @abstractmethod
    def solve(self, problem: Problem) -> Solution:
        """The fast solution. The strength is never ``ess`` here."""

    def solve_held(self, problem: Problem, strata: Partition) -> Solution:
        """Likewise, where each of ``strata`` keeps its base mass."""
        raise ValueError(f"{type(self).__name__} cannot hold strata; use a ball or CVaR")

    def solution(self, problem: Problem) -> Solution:
        """`solve`, or `solve_held` where the problem has strata."""
        strata = problem.strata
        return self.solve(problem) if strata is None else self.solve_held(problem, strata)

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
        raise ValueError(f"{type(self).__name__} has no proof of its objective; drop certify=True")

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

        This search suits a first strength that starts from no shift at 0 and grows.
        """
        name, target = self.strengths[0], 1 / ess - 1

        def evaluate(strength: float) -> Trial[tuple[Self, Solution]]:
            rule = self.with_params(**{name: strength})
            solution = rule.solution(problem)
            gauge = chi_square(solution.weights, problem.base) / target if target else 1.0
            return Trial(gauge, (rule, solution), solution.penalty == 0 or strength > _STRONGEST)

        if not target:
            return evaluate(0.0).answer
        # On a graph the effective sample size can rise again, so no stride may skip its dip.
        growth = 2.0 if self.needs_graph else math.inf
        search: Crossing[tuple[Self, Solution]]
        search = Crossing(evaluate, _STRENGTH_PRECISION, slope=1.0, growth=growth)
        return search.find(self.weak_strength(problem, target)).answer

    def weaker(self, problem: Problem, fractions: Floats) -> Iterator[tuple[Self, Solution]]:
        """Solve at rising fractions, within (0, 1), of the way from no shift to this strength."""
        for fraction in fractions:
            rule = self.with_params(**{self.strengths[0]: self.partial_strength(float(fraction))})
            yield rule, rule.solution(problem)

    def partial_strength(self, fraction: float) -> float:
        # A divergence is quadratic in the shift.
        return float(getattr(self, self.strengths[0])) * fraction**2

    def weak_strength(self, problem: Problem, target: float) -> float:
        """Where the search for a χ² of ``target`` starts. Best a little too weak."""
        return min(target, 1.0) / 10

    @property
    def target_ess(self) -> float | None:
        """The ``ess`` to calibrate to, or ``None`` where the strength is explicit."""
        given = self._given_strengths()
        if "ess" not in self.strengths or given not in ([], ["ess"]):
            return None
        return float(self.get_params()["ess"]) if given else DEFAULT_ESS

    def validate(self) -> None:
        """Raise if the parameters are out of range."""
        if len(given := self._given_strengths()) > 1:
            raise ValueError(
                f"{type(self).__name__} takes one strength, but got {' and '.join(given)}; "
                "leave out all but one"
            )
        for name in self.symbols():
            raise TypeError(
                f"{name} is a cvxpy expression, which only worst_case_expression takes; "
                f"pass its value, as in rule.with_params({name}=rule.{name}.value)"
            )
        for name, interval in self.ranges.items():
            value = getattr(self, name)
            if value is not None or getattr(type(self), name, None) is not None:
                require_number(value, name, interval)

    def symbols(self) -> dict[str, Any]:
        """The radius or the penalty, by name, where it is a cvxpy ``Parameter``."""
        given = {name: getattr(self, name) for name in self.strengths if name in _SYMBOLIC}
        return {name: value for name, value in given.items() if hasattr(value, "is_dpp")}

    def _given_strengths(self) -> list[str]:
        return [name for name in self.strengths if getattr(self, name) is not None]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {field.name: getattr(self, field.name) for field in fields}

    def with_params(self, **params: Any) -> Self:
        """A copy with some parameters changed. A new strength replaces the old one."""
        merged = self.get_params()
        if unknown := sorted(params.keys() - merged.keys()):
            raise ValueError(
                f"{type(self).__name__} has no parameter {unknown[0]!r}; it has {', '.join(merged)}"
            )
        if any(params.get(name) is not None for name in self.strengths):
            merged.update(dict.fromkeys(self.strengths))
        return type(self)(**merged | params)

    def seeded(self, random_state: Any) -> Self:
        """A copy, which is given ``random_state`` if it takes one and has none."""
        is_unseeded = self.get_params().get("random_state", 0) is None
        return self.with_params(random_state=random_state) if is_unseeded else copy.copy(self)

    def set_params(self, **params: Any) -> Self:
        """`with_params` in place, for scikit-learn's searches."""
        vars(self).update(vars(self.with_params(**params)))
        return self

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((type(self), *self.get_params().values()))

    def __repr__(self) -> str:
        changed = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if not hasattr(type(self), name) or value != getattr(type(self), name)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"


def _asking_for_names(init: Callable[..., None]) -> Callable[..., None]:
    """A bare number could be any of a rule's strengths, so the error asks which."""
    positional = init.__code__.co_varnames[1 : init.__code__.co_argcount]

    @functools.wraps(init)
    def checked(rule: Rule, *values: Any, **params: Any) -> None:
        if len(values) > len(positional) and (unnamed := set(rule.strengths) - set(positional)):
            name, value = type(rule).__name__, values[len(positional)]
            given = "".join(f"{earlier!r}, " for earlier in values[: len(positional)])
            calls = [f"{name}({given}{key}={value!r})" for key in rule.strengths if key in unnamed]
            raise TypeError(f"which strength is {value!r}? Name it: {' or '.join(calls)}")
        init(rule, *values, **params)

    return checked


def _is_convex_once_held(rule: Rule) -> bool:
    """Training turns an ``ess`` into a strength, and any strength stands in for that one."""
    held = rule if rule.target_ess is None else rule.with_params(**{rule.strengths[0]: 0.5})
    return Property.CONVEX in held.properties


_INFERRED_TRAINING: dict[str, Callable[[Rule], bool]] = {
    "trains_by_descent": _is_convex_once_held,
    "discounts_outliers": lambda rule: Property.ADVERSARIAL not in rule.properties,
}
