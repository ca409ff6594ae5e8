"""The REST API under /api/v1/. docs/api.md is its reference."""
