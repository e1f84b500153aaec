"""The nearest-neighbour graph, and the searches behind it."""
