"""A joblib backend for Dask whose tasks outlive their worker."""

from typing import Any
from weakref import WeakSet

from distributed import get_client
from joblib import ParallelBackendBase

#: With a single job, joblib would run everything in this process and not on the cluster.
_LEAST_JOBS = 2


class DurableDask(ParallelBackendBase):
    """A joblib backend that runs a task again if its Dask worker dies.

    joblib's own ``"dask"`` backend places large arguments on single workers, and they are lost
    with one. Here each task carries its data, which the scheduler keeps until the task is done.
    Pass an instance to ``joblib.parallel_config(backend=…)``. It needs the ``cluster`` extra.

    Parameters
    ----------
    client
        A ``distributed.Client``. By default, the one that is running.
    **submit_options
        Passed to ``Client.submit``, such as ``resources`` or ``retries``.
    """

    supports_retrieve_callback = True
    default_n_jobs = -1

    def __init__(self, client: Any = None, **submit_options: Any) -> None:
        super().__init__()
        self.client = get_client() if client is None else client
        self.submit_options = {"pure": False} | submit_options
        self._futures: WeakSet[Any] = WeakSet()

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        return max(sum(self.client.nthreads().values()), _LEAST_JOBS)

    def submit(self, func: Any, callback: Any = None) -> Any:
        future = self.client.submit(func, **self.submit_options)
        self._futures.add(future)
        if callback is not None:
            future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        return out.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        self.client.cancel(list(self._futures))
