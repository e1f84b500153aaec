"""The entry point for batches, and the loop that serves every rule."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gwsolve.arguments.arrays import require_choice
from gwsolve.arguments.groups import as_groups
from gwsolve.batch.one_pass import solve_in_one_pass
from gwsolve.batch.reweightings import Reweightings
from gwsolve.batch.row_arguments import Batch, is_per_row, require_same_order
from gwsolve.kernels.threads import CHUNK
from gwsolve.reweighting import SOLVERS, Reweighting, solve_problem
from gwsolve.rules.base import Rule
from gwsolve.rules.compiled import closed_form_of
from gwsolve.runtime.workers import run_all
from gwsolve.samples import Samples


def reweight_many(
    losses_2d: Any,
    rule: Rule,
    *,
    n_jobs: int | None = None,
    graph: Any = None,
    cost: Any = None,
    base_weights: Any = None,
    strength: Any = None,
    groups: Any = None,
    hold: Any = None,
    solver: str = "auto",
    tol: float = 1e-3,
    device: str = "cpu",
) -> Reweightings:
    """`reweight` for each row of ``losses_2d``.

    `KL`, `ChiSquare`, `CressieRead` of power 1 or more, `CVaR` and `TotalVariation` take one
    compiled pass over all rows. Other rules, subclasses, ``groups``, ``hold``, cvxpy and rows of
    many thousand samples are solved a row at a time, with the graph or cost converted once.

    Parameters
    ----------
    losses_2d
        A row a problem, and a column a sample.
    n_jobs
        joblib's number of workers; −1 is all of them. Under its Dask backend they are a cluster's.
        The compiled pass ignores it, and runs on ``NUMBA_NUM_THREADS`` threads.
    base_weights
        One vector for all rows, or an array shaped as ``losses_2d``. Each row may have any scale,
        and zeros.
    strength
        A value a row, which replaces the ``radius``, ``penalty``, ``alpha`` or ``ess`` that the
        rule was given.
    rule, graph, cost, groups, hold, solver, tol, device
        As in `reweight`, and the same for every row.

    Examples
    --------
    >>> from gwsolve import CVaR
    >>> results = reweight_many([[0, 1], [4, 2]], CVaR(alpha=0.5))
    >>> results.risk, results[1].weights
    (array([1., 4.]), array([1., 0.]))
    >>> bases, alphas = [[3, 1], [0, 1]], [0.5, 0.1]
    >>> reweight_many([[0, 1], [4, 2]], CVaR(alpha=1), base_weights=bases, strength=alphas).risk
    array([0.5, 2. ])
    """
    require_choice(solver, "solver", SOLVERS)
    require_same_order(losses_2d, base_weights, strength, cost=cost, groups=groups, hold=hold)
    batch = Batch.of(losses_2d, rule, base_weights, strength)
    size = batch.losses.shape[1]
    shared = None if is_per_row(batch.bases) else batch.bases
    samples = Samples.of(size, rule, graph, shared, groups, hold, cost)
    # This checks tol and device, even where no row is made a problem.
    samples.problem(np.zeros(size), tol, device)
    is_plain = solver == "auto" and groups is None and hold is None
    if is_plain and (form := closed_form_of(rule, size)):
        return solve_in_one_pass(form, batch, samples.expand(samples.base))
    source: Samples | Callable[..., Samples] = samples
    if is_per_row(batch.bases):
        source = _for_any_base(samples, rule, groups, hold)
    results = _spread(partial(_reweight_rows, source, solver, tol, device), batch, n_jobs)
    return Reweightings.of(results, size)


def _for_any_base(samples: Samples, rule: Rule, groups: Any, hold: Any) -> Callable[..., Samples]:
    """From samples on uniform base weights, with whatever they converted."""
    groups, hold = (
        None if labels is None else as_groups(labels, "labels", samples.size).codes
        for labels in (groups, hold)
    )
    return partial(
        Samples.of, samples.size, rule, samples.graph, groups=groups, hold=hold, cost=samples.cost
    )


def _spread(
    solve: Callable[[Batch, int], list[Reweighting]], batch: Batch, n_jobs: int | None
) -> list[Reweighting]:
    from joblib import effective_n_jobs

    count, size = batch.losses.shape
    # One part a worker, so that each is sent the graph once.
    parts = np.array_split(np.arange(count), effective_n_jobs(n_jobs))
    tasks = (partial(solve, batch.part(rows), int(rows[0])) for rows in parts if rows.size)
    # Large solves spend their time in kernels that release the GIL.
    done = run_all(tasks, n_jobs, prefer="threads" if size > CHUNK else None)
    return [result for results in done for result in results]


def _reweight_rows(
    source: Samples | Callable[..., Samples],
    solver: str,
    tol: float,
    device: str,
    batch: Batch,
    first: int,
) -> list[Reweighting]:
    results = []
    for row, losses in enumerate(batch.losses):
        try:
            samples = source if isinstance(source, Samples) else source(batch.base_of(row))
            problem = samples.problem(np.array(losses), tol, device)
            results.append(solve_problem(samples, problem, batch.rule_of(row), solver))
        except Exception as error:
            error.add_note(f"in row {first + row} of losses_2d")
            raise
    return results
