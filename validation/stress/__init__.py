"""The stress test, on planted regions and on noise."""
