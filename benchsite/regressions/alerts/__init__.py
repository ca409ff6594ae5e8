"""Grouping changes into alerts, and storing, querying and triaging those."""
