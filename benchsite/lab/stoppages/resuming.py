"""Ending the stoppages that are over."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from benchsite.lab.models import Stoppage
from benchsite.lab.stoppages import alerts, tools
from benchsite.lab.stoppages.trend_runs import is_watched, trend_runs
from benchsite.projects.models import Project
from benchsite.regressions.rules import Rules
from benchsite.results.models import Result, Series
from benchsite.storage import bulk


def settle(project: Project) -> None:
    """Call with the project's lock held."""
    stoppages = list(project.stoppages.filter(resumed=False).exclude(alert=None).select_related("machine"))
    if not stoppages:
        return
    resumed, excused = set(_resumed(project, stoppages)), set(_excused(project, stoppages))
    if resumed or excused:
        Stoppage.objects.filter(id__in=bulk.among(one.id for one in resumed)).update(resumed=True)
        Stoppage.objects.filter(id__in=bulk.among(one.id for one in excused - resumed)).delete()
        for alert in project.alerts.filter(id__in={one.alert_id for one in resumed | excused}):
            alerts.update(alert)


def _resumed(project: Project, stoppages: Sequence[Stoppage]) -> Iterator[Stoppage]:
    alike = defaultdict(list)
    for one in stoppages:
        if one.cause != Stoppage.Cause.TOOL:
            alike[one.machine_id, one.branch, one.last_run_id, one.position, one.series_id is None].append(
                one
            )
        elif tool := Series.objects.filter(id=one.series_id or 0).first():
            yield from () if tools.recent_failures(tool, one.branch) else [one]
    for (machine_id, branch, last_run_id, position, of_all_series), group in alike.items():
        runs = trend_runs(project, branch).filter(id__gt=last_run_id)
        runs = runs.filter(testbed__device__machine=machine_id) if machine_id else runs
        runs = runs if position is None else runs.filter(position__gte=position)
        if of_all_series:
            yield from group if runs.exists() else ()
            continue
        results = Result.objects.filter(
            series__in=bulk.among(one.series_id or 0 for one in group), run__in=runs
        )
        back = set(results.exclude(status=Result.Status.SKIPPED).values_list("series", flat=True))
        yield from (one for one in group if one.series_id in back)


def _excused(project: Project, stoppages: Sequence[Stoppage]) -> Iterator[Stoppage]:
    """Those of a retired machine, an unwatched branch, or a muted, archived or merged series."""
    rules = Rules(project)
    series = Series.objects.filter(
        id__in=bulk.among({one.series_id or 0 for one in stoppages}), archived=False
    )
    wanted = {
        pk for pk, benchmark in series.values_list("id", "benchmark") if not rules.threshold(benchmark).muted
    }
    watched = {name for name in {one.branch for one in stoppages} if not name or is_watched(project, name)}
    for one in stoppages:
        unwanted = one.series_id is not None and one.series_id not in wanted
        if unwanted or one.branch not in watched or (one.machine and one.machine.retired):
            yield one
