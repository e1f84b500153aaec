"""Linear models on scaled features, for the worst-case and the outlier-robust estimators."""
