"""Series drawn along their trends, with what happened on the way."""

from benchsite.reports.timeline.assembly import timeline

__all__ = ["timeline"]
