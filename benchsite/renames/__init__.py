"""Merging the history of a renamed machine, driver or benchmark into its new name.

`merges` is the entry point. Each merge is planned first, which only reads and may refuse, and then applied.
`suites` has what names a suite follow the series that leave it.
"""
