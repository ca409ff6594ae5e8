"""Comparing two runs, commits, driver versions or devices. `report` and `matrix` are the entry points."""
