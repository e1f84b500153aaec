"""Worst-case training in PyTorch."""

from collections.abc import Callable
from copy import copy
from typing import Any

from gwsolve.arguments.arrays import as_vector, require_count, require_number
from gwsolve.graph.graph import Graph
from gwsolve.reweighting import Reweighting, Samples, require_rule
from gwsolve.rules.base import Rule
from gwsolve.solvers.devices.choice import has_cuda

try:
    import torch
except ImportError as error:
    raise ImportError("gwsolve.torch needs PyTorch; run pip install torch") from error

__all__ = ["DROLoss", "wasserstein_adversary"]


class DROLoss(torch.nn.Module):
    """Reduce per-sample losses to a rule's objective, with the weights as its gradient.

    ``loss(losses)`` takes the whole set or, where the rule needs no graph, any batch.

    ``loss(losses, indices)`` serves mini-batches on a graph. It keeps each sample's latest loss
    and solves on the whole graph once an epoch; the first epoch is unweighted. In ``eval()`` mode
    it records nothing. Its state is in ``state_dict()``.

    CUDA tensors are solved on the GPU where the ``cuda`` extra is installed.

    Parameters
    ----------
    rule
        Any rule, such as ``CVaR(alpha=0.2)``.
    graph
        A `Graph` on all of the training samples, or anything that it accepts, if the rule needs it.
    base_weights
        One for each training sample, non-negative and at any scale. Uniform by default.
    tol
        The L1 error allowed in the weights.
    """

    latest: torch.Tensor
    sample_weight: torch.Tensor
    pending: torch.Tensor

    def __init__(
        self, rule: Rule, graph: Any = None, *, base_weights: Any = None, tol: float = 1e-3
    ) -> None:
        super().__init__()
        require_rule(rule)
        require_number(tol, "tol", "(0, inf)")
        self.rule, self.tol = copy(rule), tol
        self.samples: Samples | None = None
        if graph is not None or rule.needs_graph or base_weights is not None:
            graph = None if graph is None else Graph(graph)
            size = graph.n_nodes if graph else 1 if base_weights is None else len(base_weights)
            self.samples = Samples.of(size, rule, graph, base_weights)
            start = size * self.samples.expand(self.samples.base)
            self.register_buffer("latest", torch.full((size,), torch.nan))
            self.register_buffer("sample_weight", torch.from_numpy(start).float())
            self.register_buffer("pending", torch.tensor(size))
        self.has_base = base_weights is not None

    def forward(self, losses: torch.Tensor, indices: Any = None) -> torch.Tensor:
        """A scalar, from one loss a sample. ``indices`` are those samples' positions in the set."""
        if losses.ndim == 2 and losses.shape[1] == 1:
            losses = losses[:, 0]
        if losses.ndim != 1 or not losses.is_floating_point():
            raise ValueError(
                f"losses must be one float a sample, but have shape {tuple(losses.shape)} and "
                f"type {losses.dtype}; use reduction='none', and sum over any other axes"
            )
        # Half precision would lose small weights, and overflow in the sum.
        wide = losses if losses.element_size() >= 4 else losses.float()
        if indices is not None and self.samples:
            value = (self._batch_weights(wide, indices) * wide).mean()
        else:
            result = self._solve(wide)
            value = torch.from_numpy(result.weights).to(wide) @ wide
            if charge := result.risk - result.objective:
                value = value - charge
        return value if wide is losses else value.to(losses.dtype)

    def _solve(self, losses: torch.Tensor) -> Reweighting:
        values, samples = as_vector(losses.numpy(force=True), "losses"), self.samples
        if samples is None or not (self.rule.needs_graph or self.has_base):
            samples = Samples.of(values.size, self.rule, None, None)
        elif values.size != samples.size:
            raise ValueError(
                f"got {values.size} losses for {samples.size} samples; "
                "for a mini-batch, call loss(losses, indices)"
            )
        device = "cuda" if losses.is_cuda and self.rule.needs_graph and has_cuda() else "cpu"
        return samples.reweight(samples.problem(values, self.tol, device), self.rule)

    def _batch_weights(self, losses: torch.Tensor, indices: Any) -> torch.Tensor:
        indices, size = torch.as_tensor(indices, device=self.latest.device), len(self.latest)
        if (
            indices.shape != losses.shape
            or indices.is_floating_point()
            or indices.dtype == torch.bool
        ):
            raise ValueError(
                "indices must hold one whole number for each loss: its sample's position"
            )
        as_vector(losses.numpy(force=True), "losses")
        indices = indices.long()
        if not 0 <= indices.min() <= indices.max() < size:
            raise ValueError(
                f"indices must lie in 0…{size - 1}, but span {indices.min()}…{indices.max()}"
            )
        if self.training:
            if self.pending <= 0:
                # A sample that no batch has held yet is taken to be typical.
                known = self.latest.float().nan_to_num(float(self.latest.float().nanmean()))
                self.sample_weight.copy_(
                    torch.from_numpy(self._solve(known.to(losses.device)).sample_weight)
                )
                self.pending.fill_(size)
            self.latest[indices] = losses.detach().to(self.latest)
            self.pending -= len(indices)
        return self.sample_weight[indices].to(losses)

    def extra_repr(self) -> str:
        return repr(self.rule)


def wasserstein_adversary(
    model: torch.nn.Module,
    loss_fn: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    X: torch.Tensor,
    y: torch.Tensor,
    penalty: float,
    *,
    steps: int = 15,
) -> torch.Tensor:
    """Inputs moved to maximise ``loss − penalty·‖x′ − x‖²``, each by gradient ascent of its own.

    ``loss_fn(model(X), y)`` may have any reduction. The model's mode, statistics and gradients
    are left as they were. If the penalty is below the loss's curvature there is no maximum,
    and the inputs are where ``steps`` steps took them.
    """
    require_number(penalty, "penalty", "(0, inf)")
    require_count(steps, "steps", 1)
    start, rows = X.detach(), (-1, *[1] * (X.ndim - 1))

    def evaluate(moved: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        moved = moved.detach().requires_grad_()
        with torch.enable_grad():
            cost = (moved - start).square().reshape(len(X), -1).sum(dim=1)
            gain = _sample_losses(loss_fn, model(moved), y) - penalty * cost
            return gain.detach(), torch.autograd.grad(gain.sum(), moved)[0]

    modes = {module: module.training for module in getattr(model, "modules", tuple)()}
    try:
        for module in modes:
            module.training = False
        best, (value, gradient) = start.clone(), evaluate(start)
        length = torch.full_like(value, 1 / (2 * penalty))
        for _ in range(steps):
            trial = best + length.view(rows) * gradient
            gain, slope = evaluate(trial)
            better = gain >= value
            best, gradient = (
                torch.where(better.view(rows), *pair) for pair in ((trial, best), (slope, gradient))
            )
            value, length = (
                torch.where(better, gain, value),
                torch.where(better, length, length / 2),
            )
    finally:
        for module, mode in modes.items():
            module.training = mode
    return best


def _sample_losses(
    loss_fn: Callable[..., torch.Tensor], outputs: torch.Tensor, y: torch.Tensor
) -> torch.Tensor:
    losses = loss_fn(outputs, y)
    if losses.ndim == 0:
        # A mean and a sum look alike, but agree on a batch of one.
        losses = torch.vmap(lambda output, target: loss_fn(output[None], target[None]))(outputs, y)
    return losses.reshape(len(outputs), -1).sum(dim=1)
