"""The exact worst case in a geometric Wasserstein ball, and the distance."""
