"""Run PyNNDescent in a child process, which is kept for later calls.

Its search is one compiled call that holds the GIL, so in this process Ctrl-C could not stop it.
It also starts Numba's threading layer, which may abort on concurrent calls or after a fork.
The child runs this file as a script, so nothing here imports gwsolve.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any, ClassVar


class _Child:
    lock = threading.Lock()
    process: ClassVar[Any] = None

    @classmethod
    def ask(cls, request: tuple[Any, ...]) -> Any:
        with cls.lock:
            try:
                if cls.process is None or cls.process.poll() is not None:
                    cls.start()
                pickle.dump(request, cls.process.stdin, pickle.HIGHEST_PROTOCOL)
                cls.process.stdin.flush()
                return pickle.load(cls.process.stdout)
            except BaseException:
                cls.stop()
                raise

    @classmethod
    def start(cls) -> None:
        cls.process = subprocess.Popen(
            [sys.executable, "-P", "-W", "ignore", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            # The terminal's Ctrl-C is for the parent, which then decides.
            start_new_session=True,
        )

    @classmethod
    def stop(cls) -> None:
        process, cls.process = cls.process, None
        if process is not None:
            with suppress(OSError), process:
                process.kill()

    @classmethod
    def disown(cls) -> None:
        cls.lock, cls.process = threading.Lock(), None


atexit.register(_Child.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_Child.disown)


def neighbour_graph(points: Any, count: int, metric: str, seed: int) -> tuple[Any, Any]:
    """The indices and distances of each point's nearest, itself included."""
    try:
        return _Child.ask((points, count, metric, seed))
    except (EOFError, OSError, pickle.UnpicklingError) as error:
        raise RuntimeError(
            "the process that runs NN-Descent failed or ran out of memory; use method='exact'"
        ) from error


def _search(points: Any, count: int, metric: str, seed: int) -> tuple[Any, Any]:
    from pynndescent import NNDescent

    # One thread, because its answer changes with the number of threads.
    index = NNDescent(points, metric=metric, n_neighbors=count, random_state=seed, n_jobs=1)
    return index.neighbor_graph


def _serve() -> None:
    # Whatever a library prints goes to the error stream, and stays out of the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with suppress(EOFError, BrokenPipeError):
        while True:
            pickle.dump(_search(*pickle.load(sys.stdin.buffer)), replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()


if __name__ == "__main__":
    _serve()
