"""What passes over short rows are written in: lanes of floats, and calls without overhead."""
