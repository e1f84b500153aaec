"""Parts of the data where the loss is high: boxes on a table, and parts of a graph."""

from gwsolve.stress.regions.region import Region

__all__ = ["Region"]
