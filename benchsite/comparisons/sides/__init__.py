"""Choosing the runs that stand for the base and the head of a comparison."""
