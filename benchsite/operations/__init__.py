"""Keeping a site running: metrics, backups and retention."""
