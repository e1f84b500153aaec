"""Loops over the arcs of a graph, stored in the slices that `formulas` describes."""
