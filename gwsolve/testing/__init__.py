"""Property-based checks for anyone's rule. They need Hypothesis."""

from importlib.util import find_spec

if find_spec("hypothesis") is None:
    raise ImportError("gwsolve.testing needs Hypothesis; run pip install hypothesis")

from gwsolve.testing import strategies
from gwsolve.testing.checks import check_against_cvxpy, check_rule

__all__ = ["check_against_cvxpy", "check_rule", "strategies"]
