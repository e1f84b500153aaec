"""Many loss vectors on the same samples."""

from functools import partial
from typing import Any

import numpy as np

from gwsolve.arguments.arrays import Floats, as_floats, require_choice, require_finite
from gwsolve.kernels.threads import CHUNK
from gwsolve.reweighting import SOLVERS, Reweighting, Samples
from gwsolve.rules.base import Rule
from gwsolve.runtime.workers import run_all


def reweight_many(
    losses_2d: Any,
    rule: Rule,
    *,
    n_jobs: int | None = None,
    graph: Any = None,
    base_weights: Any = None,
    groups: Any = None,
    hold: Any = None,
    solver: str = "auto",
    tol: float = 1e-3,
    device: str = "cpu",
) -> list[Reweighting]:
    """`reweight` for each row of ``losses_2d``, over joblib. The graph is converted once.

    Parameters
    ----------
    losses_2d
        A row a problem, and a column a sample.
    n_jobs
        joblib's number of workers; −1 is all of them. Under its Dask backend they are a cluster's.
    rule, graph, base_weights, groups, hold, solver, tol, device
        As in `reweight`, and the same for every row.

    Examples
    --------
    >>> from gwsolve import CVaR
    >>> [result.risk for result in reweight_many([[0, 1], [4, 2]], CVaR(alpha=0.5))]
    [1.0, 4.0]
    """
    from joblib import effective_n_jobs

    require_choice(solver, "solver", SOLVERS)
    losses = as_floats(losses_2d, "losses_2d")
    if losses.ndim != 2 or not losses.shape[1]:
        raise ValueError(
            f"losses_2d must have a row a problem and a column a sample, "
            f"but has shape {losses.shape}"
        )
    require_finite(losses, "losses_2d")
    samples = Samples.of(losses.shape[1], rule, graph, base_weights, groups, hold)
    # One batch a worker, so that each is sent the graph once.
    batches = np.array_split(losses, effective_n_jobs(n_jobs))
    tasks = (
        partial(_reweight_rows, rows, samples, rule, solver, tol, device)
        for rows in batches
        if len(rows)
    )
    # Large solves spend their time in kernels that release the GIL.
    done = run_all(tasks, n_jobs, prefer="threads" if samples.size > CHUNK else None)
    return [result for results in done for result in results]


def _reweight_rows(
    rows: Floats, samples: Samples, rule: Rule, solver: str, tol: float, device: str
) -> list[Reweighting]:
    return [
        samples.reweight(samples.problem(np.array(row), tol, device), rule, solver) for row in rows
    ]
