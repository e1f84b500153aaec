"""Tables as people save them: reading, writing, and encoding their columns as features."""

from gwsolve.tables.features import encode_features
from gwsolve.tables.reader import read_table
from gwsolve.tables.table import Table

__all__ = ["Table", "encode_features", "read_table"]
