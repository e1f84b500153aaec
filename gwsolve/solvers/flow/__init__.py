"""The gradient flow of Liu et al. (2022)."""
