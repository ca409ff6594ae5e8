"""The queue of jobs that agents take."""
