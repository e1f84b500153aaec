import math
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, replace
from typing import ClassVar, Self

from gwsolve.arguments.arrays import Floats
from gwsolve.problem import Problem, Solution
from gwsolve.rules.base import Property, Rule
from gwsolve.solvers.flow.integration import Flow
from gwsolve.solvers.ode.runs import Ladder, Run
from gwsolve.solvers.precedent import Precedent
from gwsolve.solvers.protocols import GraphSolver
from gwsolve.solvers.scaled import ScaledProblem


class GradientFlow(Rule):
    """The gradient flow of Liu et al. (2022, Equation 5), which mimics the geometric worst case.

    Mass moves from i to j at rate ``w·p_i·(ξ_j − ξ_i)₊``, where ``ξ = ℓ − entropy·log(p/q)``.
    With ``step`` it takes their fixed Euler steps (Equation 6), and ``tol`` plays no part.

    Here ℓ are the losses, q the base weights and p the new weights.
    The edge's conductance is w. It needs ``graph=``.

    Parameters
    ----------
    time
        How long the flow runs. It may be infinite.
    ess
        The effective sample size ``1 / Σ p²/q`` to shift to, as a fraction. Give one of these
        two strengths; with neither, ``ess`` is 0.5.
    entropy
        How strongly mass diffuses back, in the units of the losses. Any keeps weights positive.
    step
        The length of a fixed Euler step. One that would make a weight negative is refused.

    Examples
    --------
    >>> from gwsolve import reweight
    >>> reweight([0, 1], GradientFlow(time=1, step=0.5), graph=[[0, 1], [1, 0]]).weights
    array([0.125, 0.875])
    """

    _: KW_ONLY
    time: float | None = None
    ess: float | None = None
    entropy: float = 0.0
    step: float | None = None

    strengths = ("time", "ess")
    ranges: ClassVar[dict[str, str]] = {
        "time": "[0, inf]",
        "ess": "(0, 1]",
        "entropy": "[0, inf)",
        "step": "(0, inf)",
    }
    needs_graph = True
    trains_by_descent = False
    discounts_outliers = False

    @property
    def properties(self) -> Property:
        has_units = self.time is not None or self.entropy or self.step
        return Property.ADVERSARIAL | (Property.NONE if has_units else Property.SCALE_FREE)

    def solve(self, problem: Problem) -> Solution:
        scaled = ScaledProblem.of(problem, local=True)
        time = float(self.time or 0.0) * scaled.time_scale
        return self._solved(problem, scaled, time, lambda flow: flow.at_time(time))[1]

    def calibrate(self, problem: Problem, ess: float) -> tuple[Self, Solution]:
        scaled, target = ScaledProblem.of(problem, local=True), 1 / ess - 1
        time, solution = self._solved(
            problem, scaled, target, lambda flow: flow.at_chi_square(target)
        )
        return self.with_params(time=time), solution

    def weaker(self, problem: Problem, fractions: Floats) -> Iterator[tuple[Self, Solution]]:
        scaled = ScaledProblem.of(problem, local=True)
        end, flow = float(self.time or 0.0) * scaled.time_scale, self._flow(scaled, problem)
        if scaled.moves(end) and end == math.inf:
            end = flow.settling_time()
        if not scaled.moves(end) or end == math.inf:
            yield from super().weaker(problem, fractions)
            return
        rule = self.with_params(time=end / scaled.time_scale)
        times = [rule.partial_strength(float(fraction)) for fraction in fractions]
        runs = flow.along([time * scaled.time_scale for time in times])
        for time, run in zip(times, runs, strict=True):
            yield self.with_params(time=time), self._solution(scaled, run)

    def _solved(
        self,
        problem: Problem,
        scaled: ScaledProblem,
        strength: float,
        ask: Callable[[GraphSolver], Run],
    ) -> tuple[float, Solution]:
        """The time that the flow ran for, and its solution."""
        if not scaled.moves(strength):
            return 0.0, self._solution(scaled, None)
        if self.step is not None:
            run, precedent = ask(self._flow(scaled, problem)), None
        else:
            earlier = Precedent.of(problem, scaled, "flow", scaled.scaled_entropy(self.entropy))
            run, precedent = earlier.follow(
                lambda ladder: ask(self._flow(scaled, problem, ladder)), scaled
            )
        return run.time / scaled.time_scale, replace(self._solution(scaled, run), resume=precedent)

    def _flow(self, scaled: ScaledProblem, problem: Problem, ladder: Ladder | None = None) -> Flow:
        step = None if self.step is None else float(self.step) * scaled.time_scale
        return Flow(scaled, scaled.scaled_entropy(self.entropy), step, problem.tol, ladder)

    def _solution(self, scaled: ScaledProblem, run: Run | None) -> Solution:
        run = run or Run(scaled.base, time=0.0)
        charge = scaled.entropy_charge(run.weights, self.entropy)
        return Solution(scaled.to_samples(run.weights), error=run.error, regulariser=charge)
