"""Steps, events and error control for an ODE on a graph's nodes."""
