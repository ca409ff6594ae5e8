"""Database plumbing that every app shares: bulk statements and leases."""
