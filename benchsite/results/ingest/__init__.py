"""Storing an uploaded run. `runs.ingest` is the entry point."""
