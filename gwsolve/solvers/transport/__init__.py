"""Worst cases over the plans that move mass at a cost."""
