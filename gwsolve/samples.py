"""The arguments that describe the samples, checked once for any losses."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gwsolve.arguments.arrays import (
    Floats,
    Indices,
    as_distribution,
    as_tol,
    require_choice,
)
from gwsolve.arguments.groups import as_groups
from gwsolve.arguments.partitions import Partition
from gwsolve.graph.convert import rows_of
from gwsolve.graph.costs.cost import Cost
from gwsolve.graph.costs.matrices import as_cost
from gwsolve.graph.graph import Graph, as_graph
from gwsolve.problem import Problem, Solution
from gwsolve.rules.base import Rule
from gwsolve.solvers.devices.choice import require_cuda


@dataclass(frozen=True, eq=False)
class Samples:
    """The checked arguments that do not change with the losses, for reuse.

    ``base``, ``graph`` and ``strata`` are over the samples that are ``present`` or, where those
    are pooled into ``groups``, over the groups. With a ``cost``, every sample is present.
    """

    size: int
    present: np.ndarray | None
    base: Floats
    graph: Graph | None
    groups: Partition | None = None
    strata: Partition | None = None
    cost: Cost | None = None

    @classmethod
    def of(
        cls,
        size: int,
        rule: Rule,
        graph: Any,
        base_weights: Any,
        groups: Any = None,
        hold: Any = None,
        cost: Any = None,
    ) -> "Samples":
        require_rule(rule)
        base = as_distribution(base_weights, "base_weights", size)
        graph, cost = _geometry(size, rule, graph, cost, groups)
        if base_weights is None or base.min() > 0 or rule.reaches_absent or cost:
            samples = cls(size, None, base, graph, cost=cost)
        else:
            present = base > 0
            samples = cls(size, present, base[present], graph and graph.subgraph(present))
        return samples if groups is None and hold is None else samples._divided(groups, hold)

    def _divided(self, groups: Any, hold: Any) -> "Samples":
        def codes(labels: Any, name: str) -> Indices:
            every = as_groups(labels, name, self.size).codes
            return every if self.present is None else every[self.present]

        if hold is None:
            pooled = Partition.of(codes(groups, "groups"), self.base)
            return replace(self, base=pooled.masses, groups=pooled)
        held = codes(hold, "hold")
        if groups is None:
            graph = self.graph and _within(self.graph, held)
            cost = self.cost and self.cost.within(held)
            return replace(self, graph=graph, cost=cost, strata=Partition.of(held, self.base))
        cells = as_groups(np.column_stack([codes(groups, "groups"), held]), "groups", held.size)
        pooled = Partition.of(cells.codes, self.base)
        strata = Partition.of(held[pooled.members], pooled.masses)
        return replace(self, base=pooled.masses, groups=pooled, strata=strata)

    def problem(
        self,
        losses: Floats,
        tol: float = 1e-3,
        device: str = "cpu",
        start: Solution | None = None,
    ) -> Problem:
        tol = as_tol(tol)
        require_choice(device, "device", ("cpu", "cuda"))
        if device == "cuda":
            require_cuda()
        losses = losses if self.present is None else losses[self.present]
        strata = None if self.graph or self.cost else self.strata
        problem = Problem(losses, self.base, self.graph, tol, device, strata, start, self.cost)
        if problem.loss_range == math.inf:
            raise ValueError("losses span more than the largest float; divide them by a constant")
        return replace(problem, losses=self.groups.means(losses)) if self.groups else problem

    def expand(self, values: Floats) -> Floats:
        """For every sample: its share of its group's, or zero if it is absent."""
        if self.groups:
            values = self.groups.divided(values)
        if self.present is None:
            return values
        full = np.zeros(self.size)
        full[self.present] = values
        return full


def _geometry(
    size: int, rule: Rule, graph: Any, cost: Any, groups: Any
) -> tuple[Graph | None, Cost | None]:
    """Whichever of the two the rule moves mass by."""
    name, takes_cost = type(rule).__name__, getattr(rule, "takes_cost", False)
    if not rule.needs_graph:
        return None, None
    if groups is not None:
        raise ValueError(
            f"{name} moves weight along a graph or by a cost, so it takes no groups; "
            "use a rule such as KL or ChiSquare"
        )
    if takes_cost and cost is not None:
        if graph is not None:
            raise ValueError(f"{name} takes a graph or a cost, but got both; leave one out")
        return None, as_cost(cost, size)
    if graph is None or isinstance(graph, Cost):
        other = "cost=PointCloud(X) or a matrix of costs" if takes_cost else "your own"
        raise ValueError(f"{name} needs a graph; pass graph=knn_graph(X), or {other}")
    return as_graph(graph, size), None


def _within(graph: Graph, strata: Indices) -> Graph:
    """Without the edges between strata."""
    links = graph.to_scipy()
    links.data *= strata[rows_of(links)] == strata[links.indices]
    return Graph(links)


def require_rule(rule: Any) -> None:
    if not isinstance(rule, Rule):
        raise TypeError(f"rule must be a rule instance, such as KL(radius=0.1), not {rule!r}")
    rule.validate()
