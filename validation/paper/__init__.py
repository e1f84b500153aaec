"""The experiments of Liu et al. (2022), with every method tuned alike."""
