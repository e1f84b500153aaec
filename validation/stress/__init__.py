"""The stress test: its headline against the truth and against noise, and its regions."""
