"""When work happens. The database records the work, and Celery only gets it done sooner."""
