"""Transport in cvxpy's terms: a variable an arc in the definitions, a constraint in the duals."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.graph.costs.cost import Cost
from gwsolve.problem import Problem, Solution
from gwsolve.solvers.conic import ConicForm, Definition, solve_definition
from gwsolve.solvers.duals import DualForm

#: cvxpy needs gigabytes to write down more than this, and a solver hours.
_MOST_ARCS = 4_000_000
#: The name by which the plan's variable is found after a solve.
_PLAN = "transport plan"


@dataclass(frozen=True, eq=False)
class Routes:
    """The arcs that can carry mass, by source, with the ``charges`` for a unit of it."""

    base: Floats
    sources: Indices
    targets: Indices
    charges: Floats

    @classmethod
    def of(cls, cost: Cost, base: Floats) -> Self:
        if cost.n_arcs > _MOST_ARCS:
            raise ValueError(
                f"cvxpy takes a cost of at most {_MOST_ARCS:,} pairs, but this one has "
                f"{cost.n_arcs:,}; pass a sparse cost, or use reweight(..., solver='auto'), whose "
                "objective and weights suit a gradient method"
            )
        arcs = cost.block(0, cost.size)
        every = cls(base, arcs.sources, arcs.targets, arcs.costs)
        return every.only((every.charges < np.inf) & (base[every.sources] > 0))

    def only(self, kept: np.ndarray) -> Self:
        return type(self)(self.base, self.sources[kept], self.targets[kept], self.charges[kept])

    def entropic(self, epsilon: float) -> Self:
        """Charged ``−log Q_ij``, for the reference ``Q_ij ∝ q_j·exp(−C_ij/ε)``."""
        with np.errstate(divide="ignore", over="ignore"):
            logs = np.log(self.base[self.targets]) - self.charges / epsilon
        totals = np.full(self.base.size, -np.inf)
        np.logaddexp.at(totals, self.sources, logs)
        return replace(self, charges=totals[self.sources] - logs).only(logs > -np.inf)

    def summing(self, ends: Indices) -> sparse.csc_array:
        """The matrix that sums over the arcs at each sample."""
        columns = np.arange(ends.size + 1)
        return sparse.csc_array((np.ones(ends.size), ends, columns), (self.base.size, ends.size))

    def form(self, weights: Any, is_entropic: bool) -> ConicForm:
        """The variable is each arc's share of its source's mass."""
        import cvxpy as cp

        shares, size = cp.Variable(self.sources.size, _PLAN, nonneg=True), self.base.size
        masses, senders = self.base[self.sources], np.flatnonzero(self.base)
        constraints = [
            self.summing(self.sources).tocsr()[senders] @ shares == 1,
            self.summing(self.targets) @ cp.multiply(size * masses, shares) == size * weights,
        ]
        charge = (masses * self.charges) @ shares
        return ConicForm(constraints, charge - masses @ cp.entr(shares) if is_entropic else charge)

    def solved(self, definition: Definition, problem: Problem) -> Solution:
        """The solution of a definition that is built on `form`, with its plan."""
        forms = []

        def recorded(weights: Any, slices: int) -> ConicForm:
            forms.append(definition.form(weights, slices))
            return forms[-1]

        solution = solve_definition(replace(definition, form=recorded), problem)
        variables = (found for part in forms[-1].constraints for found in part.variables())
        if (shares := next((found for found in variables if found.name() == _PLAN), None)) is None:
            return solution
        amounts = self.base[self.sources] * np.maximum(shares.value, 0.0)
        plan = sparse.csr_array((amounts, (self.sources, self.targets)), (self.base.size,) * 2)
        return replace(solution, plan=plan)

    def dual(self, losses: Any, multiplier: Any, is_entropic: bool) -> DualForm:
        """Each source's value is the largest, or the soft maximum, over its arcs."""
        import cvxpy as cp

        senders, places = np.unique(self.sources, return_inverse=True)
        is_free, is_barred = (
            isinstance(multiplier, float) and multiplier == end for end in (0.0, math.inf)
        )
        if is_barred and is_entropic:
            flows = self.base[self.sources] * np.exp(-self.charges)
            return DualForm((self.summing(self.targets) @ flows) @ losses, [])
        if is_barred:
            return self.only(self.charges == 0).dual(losses, 0.0, False)
        # Each loss is written once, and not once an arc.
        bounds, values = cp.Variable(self.base.size), cp.Variable(senders.size)
        excess = bounds[self.targets] - values[places] - multiplier * self.charges
        constraints = [excess <= 0]
        if is_entropic and not is_free:
            terms = cp.Variable(places.size)
            constraints = [
                cp.ExpCone(excess, multiplier * np.ones(places.size), terms),
                self.summing(self.sources).tocsr()[senders] @ terms <= multiplier,
            ]
        return DualForm(self.base[senders] @ values, [losses <= bounds, *constraints])
