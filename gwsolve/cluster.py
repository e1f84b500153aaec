"""A joblib backend for Dask whose tasks outlive their worker."""

from functools import partial
from typing import Any

from joblib._dask import DaskDistributedBackend


class DurableDask(DaskDistributedBackend):
    """Pass an instance to ``joblib.parallel_config(backend=…)``, with a Dask client running.

    Each task carries its own data, for the reason that `gwsolve.runtime.workers.run_all` gives.
    """

    def submit(self, func: Any, callback: Any = None) -> Any:
        func.items = [(partial(call, *args, **kwargs), (), {}) for call, args, kwargs in func.items]
        return super().submit(func, callback)
