"""Methods that know nothing of graphs or rules."""
