"""When work happens. The work itself is recorded in the database; Celery only hurries it along."""
