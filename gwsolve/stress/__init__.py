"""Where a model fails, and by how much under a shift."""

from gwsolve.stress.analysis import stress_test
from gwsolve.stress.predictions.auditing import audit
from gwsolve.stress.regions import Region
from gwsolve.stress.result import StressTest

__all__ = ["Region", "StressTest", "audit", "stress_test"]
