"""Measuring a base and a head in turn, until each benchmark has a verdict. `rounds` is the entry point."""
