"""The checks that turn a caller's arguments into plain arrays."""
