"""The one estimate of expected losses, from a table, a graph or known groups."""

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.arguments.partitions import Partition
from gwsolve.expected.boosting import boosted
from gwsolve.expected.coding import CodedTable
from gwsolve.expected.folds import Folds, capped
from gwsolve.expected.level_means import held_out_means
from gwsolve.graph.averaging import Smoother
from gwsolve.graph.graph import Graph

#: Averages over these many hops are pooled, so that neither small nor broad patterns are missed.
_HOPS = (1, 2, 4, 8)
#: An estimate is never shrunk below this, so that it still ranks the rows.
_LEAST_SLOPE = 0.02
#: With fewer rows, a fold's model would have nothing to learn from.
_FEWEST_ROWS = 20


def expected_losses(
    losses: Floats,
    base: Floats,
    folds: Folds,
    *,
    table: CodedTable | None = None,
    graph: Graph | None = None,
    groups: Indices | None = None,
    strata: Indices | None = None,
) -> Floats:
    """Each row's expected loss, from the losses of the other folds.

    A ``table`` gives cross-fitted boosting, a ``graph`` averages over neighbours, and ``groups``
    their shrunk means. Where several are given, their effects add. With ``strata``, only the
    differences within each stratum are learnt. ``base`` is positive and sums to 1.
    """
    tame = capped(losses)
    parts = Partition.of(np.zeros(losses.size, np.intp) if strata is None else strata, base)
    level = parts.means(tame)[parts.codes]
    unit = float(np.abs(tame - level).max())
    if not unit or losses.size < _FEWEST_ROWS:
        return level
    values, effect = (tame - level) / unit, np.zeros(losses.size)
    if table is not None:
        effect += boosted(values, base, table, folds)
    if graph is not None:
        averages = folds.centred(_neighbour_means(values, base, graph, folds), base)
        slope = (base * averages) @ values / ((base * averages) @ averages or 1.0)
        effect += np.clip(slope, _LEAST_SLOPE, 1.0) * averages
    if groups is not None:
        effect += held_out_means(values, base, groups, folds, np.ones(losses.size, bool))
    return level + unit * folds.centred(effect, base)


def _neighbour_means(values: Floats, base: Floats, graph: Graph, folds: Folds) -> Floats:
    """Every fold at once: a column of values with that fold hidden, and one of their weights."""
    known = folds.labels[:, None] != np.arange(folds.count)
    sums, step = np.hstack([known * values[:, None], known]), Smoother(graph, base, 1)
    rows, means = np.arange(values.size), np.zeros(values.size)
    for hops in range(1, max(_HOPS) + 1):
        sums = step.smooth(sums)
        if hops in _HOPS:
            reached = sums[rows, folds.count + folds.labels]
            means += sums[rows, folds.labels] / np.maximum(reached, 1e-300)
    return means / len(_HOPS)
