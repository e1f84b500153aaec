"""The passes over a graph, on the CPU and on a GPU."""
