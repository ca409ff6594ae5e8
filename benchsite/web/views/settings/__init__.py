"""A project's settings, a module to a tab."""
