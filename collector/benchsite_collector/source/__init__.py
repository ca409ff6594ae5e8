"""The code under test: which commit it is, and building it."""
