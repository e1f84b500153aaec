"""The checks on what `DROLoss` is built from, and called with."""

from __future__ import annotations

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
import torch

from gwsolve.arguments.alignment import require_aligned
from gwsolve.arguments.arrays import Indices
from gwsolve.graph.costs.cost import Cost
from gwsolve.graph.graph import Graph
from gwsolve.rules.base import Rule
from gwsolve.samples import Samples

NO_SET = (
    "this DROLoss was given no training set for indices to point into; call loss(losses) to solve "
    "on each batch alone, or pass base_weights=torch.ones(n) or groups= to solve on all n samples"
)


def training_set(
    rule: Rule, graph: Any, base_weights: Any, groups: Any, hold: Any, cost: Any
) -> Samples | None:
    """The samples that the arguments describe, if any does."""
    for name, given in {"graph": graph, "cost": cost, "base_weights": base_weights}.items():
        if getattr(given, "requires_grad", False):
            raise ValueError(
                f"{name} requires a gradient, but DROLoss gives one only to the losses; "
                f"pass {name}.detach()"
            )
    require_aligned(cost=cost, base_weights=base_weights, groups=groups, hold=hold)
    if isinstance(graph, Cost):
        raise TypeError("graph must be a Graph or a matrix; pass a PointCloud as cost=")
    if graph is not None:
        graph = Graph(graph)
        size = graph.n_nodes
    elif cost is not None:
        size = _count_rows(cost)
    elif base_weights is not None:
        size = len(base_weights)
    elif groups is not None or hold is not None:
        size = _count_labelled(hold if groups is None else groups)
    elif rule.needs_graph:
        size = 1  # Samples.of asks for the graph.
    else:
        return None
    return Samples.of(size, rule, graph, base_weights, groups, hold, cost)


def _count_rows(cost: Any) -> int:
    if isinstance(cost, Cost):
        return cost.size
    # What has no rows is left for the check on costs to describe.
    shape = getattr(cost, "shape", (len(cost),) if isinstance(cost, Sized) else ())
    return max(shape[0], 1) if shape else 1


def _count_labelled(labels: Any) -> int:
    """How many samples the labels are for. Of a list's two axes, theirs is the longer."""
    if isinstance(labels, Mapping):
        labels = next(iter(labels.values()), ())
    if isinstance(labels, list | tuple) and labels and np.ndim(labels[0]) == 1:
        return max(len(labels), len(labels[0]))
    # What has no length is left for the check on labels to describe.
    return max(len(labels), 1) if isinstance(labels, Sized) else 1


def as_losses(losses: torch.Tensor) -> torch.Tensor:
    if not isinstance(losses, torch.Tensor):
        raise TypeError(f"losses must be a tensor, not a {type(losses).__name__}; or use reweight")
    if losses.ndim == 2 and losses.shape[1] == 1:
        losses = losses[:, 0]
    if losses.ndim != 1 or not losses.is_floating_point():
        raise ValueError(
            f"losses must be one float a sample, but have shape {tuple(losses.shape)} and "
            f"type {losses.dtype}; use reduction='none', and sum over any other axes"
        )
    return losses


def as_indices(indices: Any, losses: torch.Tensor) -> torch.Tensor:
    rows = indices if isinstance(indices, torch.Tensor) else torch.tensor(np.array(indices))
    is_whole = not (rows.is_floating_point() or rows.is_complex() or rows.dtype == torch.bool)
    if rows.shape != losses.shape or (len(rows) and not is_whole):
        raise ValueError("indices must hold one whole number for each loss: its sample's position")
    return rows


def require_batch(
    count: int, indices: Indices | None, samples: Samples | None, takes_any_batch: bool
) -> None:
    if count == 0:
        raise ValueError("losses is empty; give at least one sample")
    if samples is None:
        if indices is not None:
            raise ValueError(NO_SET)
    elif indices is None:
        if count != samples.size and not takes_any_batch:
            raise ValueError(
                f"got {count} losses for {samples.size} samples; for a mini-batch, or "
                "one process's part of the set, call loss(losses, indices)"
            )
    elif (outside := (indices < 0) | (indices >= samples.size)).any():
        raise ValueError(
            f"indices must lie in 0…{samples.size - 1}, but indices[{outside.argmax()}] "
            f"is {indices[outside][0]}; give each sample's position in the training set"
        )
