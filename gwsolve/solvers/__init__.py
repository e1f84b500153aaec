"""What the rules share: step control, the sweep, the flow, searches and the cvxpy driver."""
