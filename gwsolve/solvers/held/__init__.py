"""Worst cases in which each stratum keeps its base mass, under one shared budget."""
