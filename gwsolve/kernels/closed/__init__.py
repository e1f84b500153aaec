"""Worst cases in closed form, or nearly: one code for a long problem and for many short ones."""
