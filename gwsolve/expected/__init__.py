"""A row's expected loss given its features, estimated without the row itself.

One row's own loss is mostly noise, and a worst case would spend its budget on that.
"""

from gwsolve.expected.coding import CodedTable
from gwsolve.expected.estimate import expected_losses
from gwsolve.expected.folds import Folds, capped
from gwsolve.expected.neighbour_means import NeighbourMeans

__all__ = ["CodedTable", "Folds", "NeighbourMeans", "capped", "expected_losses"]
