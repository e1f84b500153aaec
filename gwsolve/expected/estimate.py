"""The one estimate of expected losses, from a table, a graph or known groups."""

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.arguments.partitions import Partition
from gwsolve.expected.boosting import boosted
from gwsolve.expected.coding import CodedTable
from gwsolve.expected.folds import Folds, capped
from gwsolve.expected.level_means import held_out_means
from gwsolve.expected.neighbour_means import NeighbourMeans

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
    neighbours: NeighbourMeans | None = None,
    groups: Indices | None = None,
    strata: Indices | None = None,
) -> Floats:
    """Each row's expected loss, from the losses of the other folds.

    A ``table`` gives cross-fitted boosting, ``neighbours`` averages over a graph, and ``groups``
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
    if neighbours is not None:
        averages = folds.centred(neighbours.of(values), base)
        slope = (base * averages) @ values / ((base * averages) @ averages or 1.0)
        effect += np.clip(slope, _LEAST_SLOPE, 1.0) * averages
    if groups is not None:
        effect += held_out_means(values, base, groups, folds, np.ones(losses.size, bool))
    return level + unit * folds.centred(effect, base)
