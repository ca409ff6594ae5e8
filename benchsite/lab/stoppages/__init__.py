"""Noticing that measuring has stopped, and that it has resumed. docs/lab.md has the rules."""
