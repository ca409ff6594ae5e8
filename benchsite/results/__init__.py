"""Machines, commits, runs, series and results: storing them and reading them back in order."""
