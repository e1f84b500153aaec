"""Which rows are outliers, and which only continue a tail."""
