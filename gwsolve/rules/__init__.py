"""One file a rule: its parameters, its fast solution and its cvxpy form."""
