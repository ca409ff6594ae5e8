"""Merging what was stored under an old name into a new one.

Each merge is planned first, which only reads and may refuse, and then applied. Changes, rules and channels
have to follow in the same transaction, so start at `benchsite.notifications.merges`.
"""
