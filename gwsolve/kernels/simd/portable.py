"""Code that runs both as Python and compiled.

A long problem is steered from Python, so that its passes over the samples run on threads and
Ctrl-C is seen between them. For a short one that would cost far more than the passes, so the same
functions are compiled into a loop over problems. They must not allocate, nor divide by zero.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

from gwsolve.kernels.helpers import link_as
from gwsolve.kernels.jit import Function, bare_kernel
from gwsolve.kernels.threads import CHUNK, over_chunks, sum_over_chunks


def compiled_as(
    stand_in: Callable[..., Any], inline: bool = False
) -> Callable[[Function], Function]:
    """Compiled code that calls the decorated function gets ``stand_in``."""

    def register(function: Function) -> Function:
        link_as(function, stand_in, fastmath=False, forceinline=inline)
        return function

    return register


def portable(function: Function) -> Function:
    return compiled_as(function)(function)


def inlined(function: Function) -> Function:
    """Likewise, where a call would cost as much as the body."""
    return compiled_as(function, inline=True)(function)


def summing(chunk: int = CHUNK) -> Callable[[Function], Function]:
    """A pass ``(start, stop, …)``, over one chunk or from 0, that returns a tuple of sums."""
    return partial(_threaded, sum_over_chunks, chunk)


def storing(chunk: int = CHUNK) -> Callable[[Function], Function]:
    """A pass ``(start, stop, …)``, over one chunk or from 0, that only fills an array."""
    return partial(_threaded, over_chunks, chunk)


def _threaded(spread: Any, chunk: int, function: Function) -> Function:
    on_chunk = bare_kernel(function)

    def whole(start: int, stop: int, *arguments: Any) -> Any:
        if stop - start <= chunk:
            return on_chunk(start, stop, *arguments)
        return spread(on_chunk, stop, *arguments, chunk=chunk)

    return cast(Function, compiled_as(function, inline=True)(whole))
