"""The theorems of Liu et al. (2022), each beside a control that must fail."""
