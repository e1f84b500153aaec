"""Spread work over joblib's workers."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

Result = TypeVar("Result")


def is_on_cluster() -> bool:
    """Whether joblib has been given a backend from outside itself, such as Dask's."""
    from joblib.parallel import BACKENDS, get_active_backend

    local = [BACKENDS.get(name) for name in ("loky", "multiprocessing", "threading", "sequential")]
    return type(get_active_backend()[0]) not in local


def run_all(
    tasks: Iterable[Callable[[], Result]], n_jobs: int | None, **options: Any
) -> list[Result]:
    """Run tasks that carry their own data.

    joblib scatters large *arguments* to single Dask workers, and they die with the worker.
    Data inside a task stay on the scheduler, which can run the task again.
    """
    from joblib import Parallel, delayed

    return list(Parallel(n_jobs, batch_size=1, **options)(delayed(task)() for task in tasks))
