"""A project's settings pages."""
