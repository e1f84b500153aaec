"""Keep matrix products on the thread that asks for them.

Some BLAS libraries have a limit for each thread, and others one for the process. That one must
last until every caller has left, and threadpoolctl lets only the thread that set it lift it. So
a thread of its own keeps it.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any


@cache
def _libraries() -> Any:
    # Only loaded libraries are found, and SciPy brings one of its own.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _is_threaded() -> bool:
    return any((library.num_threads or 1) > 1 for library in _libraries().lib_controllers)


class _Keeper(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="gwsolve-blas", daemon=True)
        self.is_set, self.may_lift = threading.Event(), threading.Event()

    def run(self) -> None:
        try:
            with _libraries().limit(limits=1):
                self.is_set.set()
                self.may_lift.wait()
        finally:
            self.is_set.set()


class _ProcessLimit:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.callers: set[object] = set()
        self.keeper: _Keeper | None = None

    def enter(self, caller: object) -> None:
        with self.lock:
            self.callers.add(caller)
            if self.keeper is None and _is_threaded():
                self.keeper = _Keeper()
                self.keeper.start()
                self.keeper.is_set.wait()

    def leave(self, caller: object) -> None:
        with self.lock:
            self.callers.discard(caller)
            if self.keeper is not None and not self.callers:
                keeper, self.keeper = self.keeper, None
                keeper.may_lift.set()
                if keeper.is_alive():
                    keeper.join()


_LIMIT = _ProcessLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_LIMIT.reset)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For products on our own threads. BLAS's would crowd them, and may change the rounding.

    Use it around the whole job, which makes it cheap, and again in each thread's task.
    """
    caller = object()
    try:
        _LIMIT.enter(caller)
        with _libraries().limit(limits=1) if _is_threaded() else nullcontext():
            yield
    finally:
        _LIMIT.leave(caller)
