"""Scripts that print figures, draw plots, and fail when a claim does not hold."""
