"""Speed as ratios against peers. Run ``python -m benchmarks --help``."""
