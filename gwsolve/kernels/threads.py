"""Run a serial kernel over fixed chunks of an index range, on a standard thread pool.

Numba's own threading layers abort on concurrent calls or after a fork, and their sums depend on
the thread count. Here the chunks depend on the size alone, and results come back in chunk order.
"""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

import numba

Result = TypeVar("Result")

CHUNK = 1 << 15


def thread_count() -> int:
    return int(numba.config.NUMBA_NUM_THREADS)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(1, thread_count() - 1), thread_name_prefix="gwsolve")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def over_chunks(
    kernel: Callable[..., Result],
    size: int,
    *arguments: Any,
    chunk: int = CHUNK,
    most_threads: int | None = None,
) -> list[Result]:
    """Call ``kernel(start, stop, *arguments)`` for each chunk of ``range(size)``."""
    if size <= chunk:
        return [kernel(0, size, *arguments)]
    starts = range(0, size, chunk)
    count = min(thread_count(), len(starts), most_threads or size)
    # Neighbouring chunks read the same nodes, so each thread keeps to a stretch of its own.
    stretches = [
        deque(starts[len(starts) * i // count : len(starts) * (i + 1) // count])
        for i in range(count)
    ]
    results: dict[int, Result] = {}

    def work(own: int) -> None:
        for take in (stretches[own].popleft, *(stretch.pop for stretch in stretches)):
            while True:
                try:
                    start = take()
                except IndexError:
                    break
                results[start] = kernel(start, min(start + chunk, size), *arguments)

    helpers = [_pool().submit(work, own) for own in range(1, count)]
    try:
        work(0)
    finally:
        # After Ctrl-C or an error, the helpers stop at their next chunk.
        for stretch in stretches:
            stretch.clear()
    for helper in helpers:
        # A helper still queued behind another caller's work has nothing left to do.
        if not helper.cancel():
            helper.result()
    return [results[start] for start in starts]


def sum_over_chunks(
    kernel: Callable[..., tuple[Any, ...]], size: int, *arguments: Any, chunk: int = CHUNK
) -> tuple[Any, ...]:
    """Add up, field by field, the tuples that a kernel returns for each chunk."""
    parts = over_chunks(kernel, size, *arguments, chunk=chunk)
    return parts[0] if len(parts) == 1 else tuple(map(sum, zip(*parts, strict=True)))


#: For kernels that do so little with each value that handing out small chunks would cost more.
BLOCK = 4 * CHUNK
over_blocks = partial(over_chunks, chunk=BLOCK)
sum_over_blocks = partial(sum_over_chunks, chunk=BLOCK)
