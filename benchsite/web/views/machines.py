import msgspec
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from benchsite.projects.models import Project
from benchsite.regressions.alerts.queries import listed_series
from benchsite.reports.records import testbed_details
from benchsite.reports.roofline import rooflines
from benchsite.results.search import find_runs, find_testbeds
from benchsite.web.access import project_page

NOISIEST = 6
RECENT_RUNS = 8
RECENT_DRIVERS = 12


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
