"""The outbox: which messages each channel is owed, sending them, and sending them again."""
