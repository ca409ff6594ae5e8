"""A project's overview, and that of one machine."""

from datetime import timedelta
from itertools import groupby

import msgspec
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils import timezone

from benchsite.projects.models import Project
from benchsite.regressions import quarantine
from benchsite.regressions.alerts import queries
from benchsite.regressions.alerts.queries import listed_series
from benchsite.reports.charts import rooflines
from benchsite.reports.records import testbed_details
from benchsite.results.search import find_runs, find_testbeds
from benchsite.results.trend import NEWEST_FIRST, analysable_runs
from benchsite.web.access import project_page

TOP_ALERTS = 6
# A machine is pointed out when the rest of the lab has reported this much later.
_BEHIND = timedelta(days=3)

NOISIEST = 6
RECENT_RUNS = 8
RECENT_DRIVERS = 12


@project_page()
def overview(request: HttpRequest, project: Project) -> HttpResponse:
    attention = queries.listed_alerts(project, {"state": "open"}).exclude(kind="improvement")
    recent = attention.filter(first_bad__started_at__gte=timezone.now() - timedelta(days=7))
    newest = (
        analysable_runs()
        .filter(testbed=OuterRef("id"), off_setup=False, partial=False)
        .order_by(*NEWEST_FIRST)[:1]
    )
    testbeds = list(
        find_testbeds(project, {})
        .select_related("overall")
        .defer("overall__run_ids", "device__properties")
        .annotate(
            driver_version=Subquery(newest.values("setup__driver_version")),
            failures=Subquery(newest.values("failure_count")),
        )
    )
    latest = max((one.device.last_run_at for one in testbeds), default=timezone.now())
    machines = []
    for machine, group in groupby(testbeds, key=lambda one: one.device.machine):
        own = list(group)
        reported = max(one.device.last_run_at for one in own)
        machines.append(
            {
                "machine": machine,
                "testbeds": own,
                "reported": reported,
                "late": not machine.retired and latest - reported > _BEHIND,
            }
        )
    context = {
        "alerts": attention[:TOP_ALERTS],
        "new_count": recent.count(),
        "provisional_count": queries.listed_alerts(project, {"state": "provisional"})
        .exclude(kind="improvement")
        .count(),
        "machines": machines,
        "latest": latest,
        "unanalysed": quarantine.series_of(project),
    }
    return TemplateResponse(request, "web/overview.html", context)


@project_page()
def machine(request: HttpRequest, project: Project, machine_id: int) -> HttpResponse:
    shown = project.machines.get(id=machine_id)
    own = list(find_testbeds(project, {"machine": shown.name}).select_related("overall"))
    testbeds = testbed_details(own)
    by_noise = listed_series(project, {"machine": shown.name, "order": "noise"})
    context = {
        "machine": shown,
        "devices": shown.devices.order_by("key"),
        "aliases": shown.aliases.order_by("name"),
        "testbeds": [
            (one, list(zip(one.drivers, [None, *one.drivers], strict=False))[::-1][:RECENT_DRIVERS])
            for one in testbeds
        ],
        "chart": msgspec.to_builtins([one for one in testbeds if one.overall]),
        "rooflines": msgspec.to_builtins([one for one in rooflines(own) if one.points]),
        "noisiest": by_noise.filter(summary__noise__gt=0)[:NOISIEST],
        "runs": find_runs(project, {"machine": shown.name}).order_by("-started_at")[:RECENT_RUNS],
    }
    return TemplateResponse(request, "web/machine.html", context)
