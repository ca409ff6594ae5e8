"""Clocks, temperature and throttling while a case is timed. What cannot be read is left out."""
