"""Finding the changes in one testbed's series, and matching them with the stored ones."""
