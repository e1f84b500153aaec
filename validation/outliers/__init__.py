"""The outlier-robust estimators against their peers."""
