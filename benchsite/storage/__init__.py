"""Database code that every app shares: bulk writes, fast reads, leases and migrating."""
