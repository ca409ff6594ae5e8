"""A reader for each GPU benchmark suite."""
