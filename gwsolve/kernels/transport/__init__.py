"""Loops for transport by a cost: best moves, a tree of points, and entropic plans."""
