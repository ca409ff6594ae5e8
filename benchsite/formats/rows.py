"""Runs from a flat list in which every result says for itself where and when it was measured."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from benchsite.formats.report import Report

_LONGEST_PAUSE = timedelta(hours=1)
_NEVER = datetime.min.replace(tzinfo=UTC)


@dataclass
class _Growing:
    report: Report
    latest: datetime
    measured_at: dict[object, datetime] = field(default_factory=dict)


def gathered(rows: Iterable[Report]) -> list[Report]:
    """Rows of one setting are one run, until there is a pause or a name comes again at a later time."""
    reports = []
    growing: dict[str, _Growing] = {}
    for row in sorted(rows, key=lambda row: row.started_at or _NEVER):
        (result,) = row.results
        moment, setting = row.started_at or _NEVER, repr(replace(row, results=[], started_at=None))
        run = growing.get(setting)
        if (
            not run
            or moment - run.latest > _LONGEST_PAUSE
            or run.measured_at.get(result.identity, moment) < moment
        ):
            run = growing[setting] = _Growing(replace(row, results=[]), moment)
            reports.append(run.report)
        run.report.results.append(result)
        run.latest = run.measured_at[result.identity] = moment
    return reports
