"""The database backend that the settings name for PostgreSQL. Django looks for it in `base`."""
