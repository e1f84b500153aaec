"""The module that reduces losses to a worst case."""

from __future__ import annotations

import math
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
import torch

from gwsolve.arguments.arrays import Floats, require_number
from gwsolve.reweighting import Reweighting, as_start, solve_problem
from gwsolve.rules.base import Rule
from gwsolve.rules.cvar import CVaR
from gwsolve.rules.median_of_means import MedianOfMeans
from gwsolve.rules.total_variation import TotalVariation
from gwsolve.rules.wasserstein import Wasserstein
from gwsolve.samples import Samples, require_rule
from gwsolve.solvers.devices.choice import has_cuda
from gwsolve.torch.checking import NO_SET, as_indices, as_losses, require_batch, training_set
from gwsolve.torch.derivatives import Reduce, Reduced
from gwsolve.torch.memory import memory_for
from gwsolve.torch.processes import JoinedBatch, is_shared

#: The rules whose weights stay put between ties, so that their objective has no curvature.
_PIECEWISE_LINEAR = (CVaR, MedianOfMeans, TotalVariation, Wasserstein)


class DROLoss(torch.nn.Module):
    """Reduce per-sample losses to a rule's objective, with the weights as its gradient.

    ``loss(losses)`` solves on these losses. They must be the whole set's if there is a graph or a
    cost for the rule, ``base_weights``, ``groups`` or ``hold``; otherwise they may be any batch's.

    ``loss(losses, indices)`` serves mini-batches of such a set, drawn uniformly. It gives their
    mean under a running average of the worst cases so far. It solves once an epoch, on each
    sample's latest loss, so the first epoch is unweighted; with ``groups`` it solves at every
    batch. In ``eval()`` mode it records nothing. Its state is in ``state_dict()``.

    A batch with a non-finite loss gives NaN, with NaN gradients, and is not recorded. A second
    derivative is right, or raises ``NotImplementedError``. CUDA tensors are solved on the GPU
    where the ``cuda`` extra is installed.

    Parameters
    ----------
    rule
        Any rule, such as ``CVaR(alpha=0.2)``.
    graph
        A `Graph` on all of the training samples, or anything that it accepts, if the rule needs it.
    cost
        For `Wasserstein` and `Sinkhorn`, in its place: a `PointCloud` of all of the training
        samples, or a matrix of the costs between them. It is a constant.
    base_weights
        One for each training sample, non-negative and at any scale. Uniform by default. They are
        constants, and must not require a gradient.
    groups
        A label for each training sample, or several columns of them. Weight moves only between
        groups, and the rule acts on their mean losses: ``KL(radius=inf)`` takes the worst group.
    hold
        Labels likewise. Each stratum keeps its base mass.
    tol
        The L1 error allowed in the weights.
    process_group
        The processes of ``torch.distributed`` whose batches make up one: by default all, and with
        ``False`` this one alone. While training, each must make every call. In ``eval()`` mode,
        or under ``no_grad`` without ``indices``, a process works alone.
    """

    #: The latest solve on the whole set, from which the next one starts.
    _whole_result: Reweighting | None = None

    def __init__(
        self,
        rule: Rule,
        graph: Any = None,
        *,
        cost: Any = None,
        base_weights: Any = None,
        groups: Any = None,
        hold: Any = None,
        tol: float = 1e-3,
        process_group: Any = None,
    ) -> None:
        super().__init__()
        require_rule(rule)
        require_number(tol, "tol", "(0, inf)")
        self.rule, self.tol, self.process_group = copy(rule), tol, process_group
        self.samples = training_set(rule, graph, base_weights, groups, hold, cost)
        self.takes_any_batch = not rule.needs_graph and all(
            given is None for given in (base_weights, groups, hold)
        )
        self._start_memory()

    @property
    def weights(self) -> Floats:
        """The weights that ``loss(losses, indices)`` has come to: one a sample, summing to 1."""
        if self.samples is None or self.memory is None:
            raise ValueError(NO_SET)
        size = self.samples.size
        return self.memory.weights(dict(self.named_buffers()), np.arange(size)) / size

    def forward(self, losses: torch.Tensor, indices: Any = None) -> torch.Tensor:
        """A scalar, from one loss a sample. ``indices`` are those samples' positions in the set."""
        if torch.compiler.is_compiling():
            # The solvers cannot be traced. As a decorator, this would import the compiler always.
            return torch.compiler.disable(self._forward)(losses, indices)
        return self._forward(losses, indices)

    def _forward(self, losses: torch.Tensor, indices: Any) -> torch.Tensor:
        losses = as_losses(losses)
        if indices is not None:
            indices = as_indices(indices, losses)
        # Half precision would lose small weights.
        wide = losses if losses.element_size() >= 4 else losses.float()
        reduce = partial(self._reduce, self._joins(indices is not None))
        value = Reduce.apply(reduce, wide, indices)[0]
        return value if wide is losses else value.to(losses.dtype)

    def _joins(self, is_indexed: bool) -> bool:
        """Whether other processes hold the rest of this batch."""
        is_part = is_indexed or (self.takes_any_batch and torch.is_grad_enabled())
        return self.training and is_part and is_shared(self.process_group)

    def _reduce(self, joins: bool, losses: torch.Tensor, indices: torch.Tensor | None) -> Reduced:
        if joins:
            batch = JoinedBatch.across(self.process_group, losses, indices)
        else:
            batch = JoinedBatch.alone(losses, indices)
        # Checked after joining, so that no process is left waiting for one that has raised.
        require_batch(batch.losses.size, batch.indices, self.samples, self.takes_any_batch)
        solve = partial(self._solve, losses.is_cuda)
        if not np.isfinite(batch.losses).all():
            # GradScaler skips a step by its gradients, not by its loss.
            return Reduced(math.nan, np.full(len(losses), math.nan), is_linear=True)
        if batch.indices is None:
            if self.samples is None or self.takes_any_batch:
                result = solve(Samples.of(batch.losses.size, self.rule, None, None), batch.losses)
            else:
                result = self._whole_result = solve(self.samples, batch.losses, self._whole_result)
            is_linear = type(self.rule) in _PIECEWISE_LINEAR
            return Reduced(result.objective, batch.own_gradient(result.weights), is_linear)
        assert self.memory is not None
        state = dict(self.named_buffers())
        if self.training:
            weights = self.memory.step(state, batch.indices, batch.losses, solve)
        else:
            weights = self.memory.weights(state, batch.indices)
        weights /= weights.size
        return Reduced(float(weights @ batch.losses), batch.own_gradient(weights), is_linear=True)

    def _solve(
        self, is_cuda: bool, samples: Samples, losses: Floats, start: Reweighting | None = None
    ) -> Reweighting:
        device = "cuda" if is_cuda and self.rule.needs_graph and has_cuda() else "cpu"
        problem = samples.problem(losses, self.tol, device, as_start(samples, start))
        return solve_problem(samples, problem, self.rule)

    def _start_memory(self) -> None:
        self.memory = memory_for(self.samples) if self.samples else None
        for name, start in (self.memory.start() if self.memory else {}).items():
            if not hasattr(self, name):
                self.register_buffer(name, start)

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Self:
        """``half()`` on a model that holds this module must not round or overflow its state."""

        def wide(buffer: torch.Tensor) -> torch.Tensor:
            moved = fn(buffer)
            return moved if moved.element_size() >= 4 else buffer.to(moved.device)

        return super()._apply(wide, recurse)

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        # 0.1.0 kept no average, so one starts at the next solve.
        if f"{prefix}sample_weight" in state:
            state.setdefault(f"{prefix}solves", torch.tensor(0))
        super()._load_from_state_dict(state, prefix, *rest)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "has_base" in state:  # Pickled whole by 0.1.0.
            self.takes_any_batch = not (vars(self).pop("has_base") or self.rule.needs_graph)
            self.process_group = None
            self._start_memory()

    def extra_repr(self) -> str:
        return repr(self.rule)
