"""Inputs moved against a model, at a price for the distance."""

from collections.abc import Callable

import torch

from gwsolve.arguments.arrays import require_count, require_number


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
