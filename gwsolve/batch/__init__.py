"""Many problems of one size, a row each."""

from gwsolve.batch.many import reweight_many
from gwsolve.batch.reweightings import Reweightings

__all__ = ["Reweightings", "reweight_many"]
