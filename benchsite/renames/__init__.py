"""Merging the history of a renamed machine, driver or benchmark into its new name.

`merges` is the entry point. Each merge is planned first, which only reads and may refuse, and then applied.
"""
