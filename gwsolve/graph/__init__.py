"""The graph that mass moves on: conversions, memory layout and nearest-neighbour construction."""
