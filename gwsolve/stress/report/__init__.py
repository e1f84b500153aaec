"""A stress test's findings in words, in pictures and as a page."""
