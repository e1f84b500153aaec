"""A value and its gradient, found outside PyTorch, as one step of autograd."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import torch

from gwsolve.arguments.arrays import Floats


class Reduced(NamedTuple):
    """A function of the losses at one point. ``is_linear`` says that it has no curvature there."""

    value: float
    gradient: Floats
    is_linear: bool


class Reduce(torch.autograd.Function):
    """``apply(reduce, losses, indices)[0]`` is the value of ``reduce(losses, indices)``.

    Even under ``torch.func``, ``reduce`` is given plain tensors, and may change its own state.
    """

    @staticmethod
    def forward(*arguments: Any) -> tuple[torch.Tensor, torch.Tensor, bool]:
        reduce: Callable[..., Reduced]
        reduce, losses, indices = arguments
        value, gradient, is_linear = reduce(losses, indices)
        return losses.new_full((), value), torch.from_numpy(gradient).to(losses), is_linear

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Any, ...]) -> None:
        _, gradient, ctx.is_linear = output
        ctx.mark_non_differentiable(gradient)
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(gradient, inputs[1])

    @staticmethod
    def backward(ctx: Any, outer: Any, *_: Any) -> tuple[None, torch.Tensor | None, None]:
        gradient, losses = ctx.saved_tensors
        if torch.is_grad_enabled() and not ctx.is_linear:
            gradient = _RefuseCurvature.apply(gradient, losses)
        return None, None if outer is None else outer * gradient, None


# PyTorch asks for this at every call, and working it out takes as long as a small solve.
Reduce.forward.__signature__ = inspect.signature(Reduce.forward)  # type: ignore[attr-defined]


class _RefuseCurvature(torch.autograd.Function):
    """Marks the gradient as depending on the losses, so that differentiating it is an error.

    ``once_differentiable`` would not do: it lets the error go where the outer gradient is a
    constant, as it is for a loss.
    """

    generate_vmap_rule = True

    @staticmethod
    def forward(gradient: torch.Tensor, losses: torch.Tensor) -> torch.Tensor:
        return gradient.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *_: Any) -> NoReturn:
        raise NotImplementedError(
            "DROLoss has no second derivative for this rule, whose weights move with the losses; "
            "use CVaR, or hold the weights fixed with reweight(losses, rule).weights"
        )
