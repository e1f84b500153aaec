"""Numba loops over plain arrays. They check nothing: callers validate first."""
