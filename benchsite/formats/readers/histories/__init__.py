"""A reader for each tracker whose history can be taken over."""
