"""The stress test from targets and predictions: metrics, and why a region fails."""
