"""What the browser needs to draw one series along one trend."""

from typing import Any

from django.urls import reverse

from benchsite.projects.models import Project
from benchsite.regressions import queries, wording
from benchsite.results import trend
from benchsite.results.models import Commit, Run, Series

MOST_POINTS = 1000


def chart_data(
    project: Project, series: Series, line: trend.Trend, limit: int = MOST_POINTS, before: Run | None = None
) -> dict[str, Any]:
    points = trend.points(series, line, limit, before)
    index_of = {point.run: index for index, point in enumerate(points)}
    changes = [
        {
            "index": index_of[change.first_bad.key],
            "kind": change.kind,
            "provisional": change.provisional,
            "before": change.before,
            "after": change.after,
            "size": wording.size(change),
            "page": reverse("alert", args=[project.slug, change.alert_id]),
        }
        for change in queries.changes_along(series, line)
        if change.first_bad.key in index_of and change.alert_id
    ]
    return {
        "unit": series.unit,
        "better": series.better,
        "runs": reverse("run", args=[project.slug, "-"]).removesuffix("-/"),
        "points": [
            point._asdict()
            | {"name": Commit.abbreviated(point.commit) if point.commit else f"{point.time:%Y-%m-%d}"}
            for point in points
        ],
        "changes": changes,
    }
