"""The estimators on real data. Most need ``--data``."""
