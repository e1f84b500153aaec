"""Where a model fails, and by how much under a shift."""

from gwsolve.stress.analysis import stress_test
from gwsolve.stress.regions import Region
from gwsolve.stress.result import StressTest

__all__ = ["Region", "StressTest", "stress_test"]
