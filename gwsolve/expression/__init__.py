"""A worst case inside the user's own cvxpy model."""

from gwsolve.expression.building import worst_case_expression

__all__ = ["worst_case_expression"]
