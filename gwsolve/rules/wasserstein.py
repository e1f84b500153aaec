import math
from dataclasses import replace
from typing import Any, Self

from gwsolve.graph.costs.cost import Cost
from gwsolve.graph.costs.matrices import SparseCost
from gwsolve.problem import Problem, Solution
from gwsolve.rules.ball import Ball
from gwsolve.solvers.conic import ConicForm
from gwsolve.solvers.duals import DualForm
from gwsolve.solvers.transport.goals import Budget, ChiSquareGoal
from gwsolve.solvers.transport.one_hop import solve_on_graph
from gwsolve.solvers.transport.pricing import Market
from gwsolve.solvers.transport.programs import Routes
from gwsolve.solvers.transport.proofs import transport_bounds


class TransportBall(Ball):
    """A ball of the plans that move mass by a cost, or along one edge of a graph at ``1/w``."""

    needs_graph = True
    takes_cost = True
    rests_at_zero = False

    def _cost(self, problem: Problem) -> Cost:
        if problem.cost is not None:
            return problem.cost
        assert problem.graph is not None, "a rule that sets needs_graph has a graph or a cost"
        return SparseCost.of_graph(problem.graph)

    def _routes(self, problem: Problem) -> Routes:
        return Routes.of(self._cost(problem), problem.base)

    def _price(self, solution: Solution) -> float:
        return float((solution.penalty or 0.0) if self.penalty is None else self.penalty)

    def solve_conic(self, problem: Problem) -> Solution:
        if problem.cost is None or self.radius == 0 or self.penalty == math.inf:
            return super().solve_conic(problem)
        return self._routes(problem).solved(self.definition(problem), problem)


class Wasserstein(TransportBall):
    """Optimal transport among the samples: the least total cost of the moves is the divergence.

    With ``cost=``, a `PointCloud` or a matrix, a unit of mass moves from sample i to any sample j
    at ``C_ij``. The answer is exact and has its ``plan``, and a sample of zero base weight may
    receive mass. With ``graph=``, mass moves along one edge at most, at ``1/w`` a unit, where w is
    the edge's conductance.

    Parameters
    ----------
    radius
        The bound on the divergence, in the units of the cost. It may be infinite.
    penalty
        The price of a unit of divergence, in the units of the losses.
    ess
        The effective sample size ``1 / Σ p²/q`` to shift to, as a fraction. Give one of these
        three strengths; with none, ``ess`` is 0.5.

    Examples
    --------
    >>> from gwsolve import PointCloud, reweight
    >>> reweight([0, 1], Wasserstein(radius=1), cost=PointCloud([0, 2])).plan.toarray()
    array([[0.25, 0.25],
           [0.  , 0.5 ]])
    >>> reweight([0, 1], Wasserstein(radius=0.1), graph=[[0, 2], [2, 0]]).weights.round(3)
    array([0.3, 0.7])
    """

    def solve(self, problem: Problem) -> Solution:
        if problem.cost is None:
            return solve_on_graph(problem, self.bound, self.penalty)
        return self._solve_by(problem.cost, problem)

    def _solve_by(self, cost: Cost, problem: Problem) -> Solution:
        market = Market(problem, cost)
        if self.bound < math.inf:
            return market.meeting(Budget(self.bound))
        return market.at_penalty(float(self.penalty or 0.0))

    def calibrate(self, problem: Problem, ess: float) -> tuple[Self, Solution]:
        if problem.cost is None or ess == 1:
            return super().calibrate(problem, ess)
        solution = Market(problem, problem.cost).meeting(ChiSquareGoal(1 / ess - 1, problem.base))
        return self.with_params(radius=solution.divergence), solution

    def weak_strength(self, problem: Problem, target: float) -> float:
        scale = problem.layout.scale if problem.cost is None else 1.0
        return super().weak_strength(problem, target) / scale

    def conic(self, weights: Any, problem: Problem, slices: int) -> ConicForm:
        return self._routes(problem).form(weights, is_entropic=False)

    def dual(self, losses: Any, multiplier: Any, problem: Problem) -> DualForm:
        return self._routes(problem).dual(losses, multiplier, is_entropic=False)

    def bounds(self, problem: Problem, solution: Solution) -> tuple[float, float]:
        cost = self._cost(problem)
        if solution.plan is None:
            solution = replace(solution, plan=self._solve_by(cost, problem).plan)
        return transport_bounds(problem, cost, solution, self.radius, self._price(solution))
