"""What a solver on a graph provides to its rule.

A solver is built for one `ScaledProblem` that is not flat, and one ``tol``. Every argument is
positive and in that problem's units, as is the `Run` that comes back. Its weights are in node
order, are not negative, keep each component's mass, and lie within ``tol`` of the truth in L1.
A solver that cannot promise that raises `ConvergenceError`.
"""

from typing import Protocol

from gwsolve.solvers.ode.runs import Run


class GraphSolver(Protocol):
    """Moves mass for a time."""

    def at_time(self, time: float) -> Run:
        """The weights after ``time``, which may be infinite."""

    def at_chi_square(self, target: float) -> Run:
        """At the first time when χ² reaches ``target``; where it never does, at the limit."""


class BallSolver(GraphSolver, Protocol):
    """Also measures the cost GW² of each run, from the run itself."""

    def at_cost(self, cost: float) -> Run:
        """At the time when the cost is ``cost``, to a relative ``tol``.

        Where the limit is cheaper, it is returned with its own cost and an infinite time.
        """
