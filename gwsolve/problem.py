"""What a rule is given, and what it gives back."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.arguments.partitions import Partition
from gwsolve.graph.costs.cost import Cost
from gwsolve.graph.graph import Graph
from gwsolve.graph.layout import Layout
from gwsolve.kernels.threads import over_chunks
from gwsolve.kernels.tilts import to_unit_range
from gwsolve.runtime.caching import cached_property


@dataclass(frozen=True, eq=False)
class Problem:
    """Checked input. Samples with a zero base weight are left out, unless the rule reaches them.

    Attributes
    ----------
    losses
        Finite float64 values. They may be the caller's own array: do not write to it.
    base
        Weights that sum to 1. They are positive, unless `Rule.reaches_absent` or there is a
        ``cost``.
    graph
        A `Graph` of matching size where the rule needs one, otherwise ``None``.
    tol
        The L1 error allowed in the weights.
    device
        Where the graph solvers run.
    strata
        The parts that must keep their base mass. Only `Rule.solve_held` is given any: for a rule
        on a graph or a cost, the moves between them are forbidden instead.
    start
        The answer to a like problem on the same samples, perhaps by another rule. A solver may
        begin from it, and must meet ``tol`` however far off it is.
    cost
        What each move costs, where the rule takes that in place of a graph.
    """

    losses: Floats
    base: Floats
    graph: Graph | None = None
    tol: float = 1e-3
    device: str = "cpu"
    strata: Partition | None = None
    start: "Solution | None" = None
    cost: Cost | None = None

    @property
    def layout(self) -> Layout:
        assert self.graph is not None, "only a rule that sets needs_graph is given one"
        return self.graph.layout

    @cached_property
    def extremes(self) -> tuple[float, float]:
        return float(self.losses.min()), float(self.losses.max())

    @cached_property
    def is_uniform(self) -> bool:
        return bool(self.base.min() == self.base.max())

    @property
    def loss_range(self) -> float:
        """The range of the losses, or 1 where they are constant."""
        return self.extremes[1] - self.extremes[0] or 1.0

    @cached_property
    def unit_losses(self) -> Floats:
        """``(losses − largest) / loss_range``, which lie in [−1, 0] at any scale of the losses."""
        out = np.empty(self.losses.size)
        over_chunks(to_unit_range, out.size, self.losses, self.extremes[1], self.loss_range, out)
        return out


@dataclass(frozen=True, eq=False)
class Solution:
    """A rule's answer.

    Attributes
    ----------
    weights
        Non-negative, summing to 1.
    divergence, penalty, error
        As in `Reweighting`.
    regulariser
        What the objective subtracts from the risk, apart from the penalty on the divergence.
    threshold
        As in `Reweighting`.
    resume
        Whatever else the solver would like back in `Problem.start`.
    plan
        As in `Reweighting`, or a function that makes it when it is first read.
    """

    weights: Floats
    divergence: float | None = None
    penalty: float | None = None
    error: float = 0.0
    regulariser: float = 0.0
    threshold: float | None = None
    resume: Any = None
    plan: Any = None
