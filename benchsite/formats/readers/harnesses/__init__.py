"""A reader for each general benchmark harness."""
