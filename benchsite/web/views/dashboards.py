"""Dashboards, pinning a timeline to one, and the status badge."""

from typing import NamedTuple, TypedDict

import msgspec
from django.conf import settings
from django.contrib import messages
from django.db.models import Count
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.text import Truncator, capfirst
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from benchsite.contract.dashboards import NewPin, View
from benchsite.contract.queries import read_query
from benchsite.dashboards import editing
from benchsite.dashboards.representation import dashboard_detail
from benchsite.dashboards.status import status
from benchsite.errors import InputError
from benchsite.projects.access import Right
from benchsite.projects.models import Project
from benchsite.reports.timeline.points import page_address
from benchsite.runs import decode, encode
from benchsite.web.access import project_page, query_params
from benchsite.web.forms import DashboardForm, refusals_on, report_errors

_BADGE_COLOURS = {"bad": "#b34700", "doubtful": "#8a6400", "good": "#00747a", "unknown": "#6e7781"}


@project_page()
def dashboards(request: HttpRequest, project: Project) -> HttpResponse:
    context = {
        "dashboards": project.dashboards.annotate(pin_count=Count("pins")).order_by(Lower("name")),
        "badge": settings.BASE_URL + reverse("badge", args=[project.slug]),
    }
    return TemplateResponse(request, "web/dashboards.html", context)


@project_page(to_post=Right.MAINTAIN)
def dashboard(request: HttpRequest, project: Project, dashboard_id: int) -> HttpResponse:
    shown = project.dashboards.get(id=dashboard_id)
    if request.method == "POST":
        form = DashboardForm(request.POST, initial={"name": shown.name})
        if form.is_valid() and form.edits:
            with refusals_on(form):
                editing.rename(shown, form.edits["name"])
                messages.success(request, f"Renamed the dashboard to {shown}.")
        elif not form.errors:
            messages.info(request, f"Nothing was changed. The dashboard is named {shown}.")
        report_errors(request, form)
        return redirect(shown)
    detail = dashboard_detail(shown)
    context = {
        "dashboard": detail,
        "pins": [(one, one.page and one.page.removeprefix(settings.BASE_URL)) for one in detail.pins],
        "charts": msgspec.to_builtins(detail.pins),
        "dashboards": project.dashboards.order_by(Lower("name")),
    }
    return TemplateResponse(request, "web/dashboard.html", context)


@project_page(to_post=Right.MAINTAIN)
@require_POST
def delete_dashboard(request: HttpRequest, project: Project, dashboard_id: int) -> HttpResponse:
    deleted = project.dashboards.get(id=dashboard_id)
    deleted.delete()
    messages.success(request, f"Deleted the dashboard {deleted}.")
    return redirect("dashboards", project.slug)


@project_page(to_post=Right.MAINTAIN)
@require_POST
def add_pin(request: HttpRequest, project: Project) -> HttpResponse:
    """Pins the timeline whose lines and query string the form gives, and shows it there."""
    view = read_query(QueryDict(request.POST.get("view", "")).lists(), View, strict=False)
    fields = {name: request.POST.get(name, "") for name in ("dashboard", "title")}
    new = decode(encode(fields | {"lines": request.POST.getlist("line"), "view": view}), NewPin)
    try:
        pin, is_new = editing.pin(project, new)
    except InputError as error:
        if error.field != "dashboard":
            raise
        messages.error(request, capfirst(f"{error.cause}.") or "")
    else:
        outcome = "Pinned to" if is_new else "This was already pinned to"
        messages.success(request, f"{outcome} {pin.dashboard}.")
        return redirect(f"{pin.dashboard.get_absolute_url()}#pin-{pin.id}")
    return redirect(page_address(project, new.lines, msgspec.to_builtins(view)))


@project_page(to_post=Right.MAINTAIN)
@require_POST
def move_pin(request: HttpRequest, project: Project, pin_id: int) -> HttpResponse:
    pin = editing.move(project, pin_id, earlier=request.POST.get("towards") == "start")
    return redirect(f"{pin.dashboard.get_absolute_url()}#pin-{pin.id}")


@project_page(to_post=Right.MAINTAIN)
@require_POST
def delete_pin(request: HttpRequest, project: Project, pin_id: int) -> HttpResponse:
    pin = editing.find_pin(project, pin_id)
    pin.delete()
    messages.success(request, "Unpinned the timeline.")
    return redirect(pin.dashboard)


class _BadgeQuery(TypedDict, total=False):
    suite: str


class _BadgePart(NamedTuple):
    text: str
    colour: str
    start: int
    width: int


@never_cache
@project_page()
def badge(request: HttpRequest, project: Project) -> HttpResponse:
    suite = query_params(request, _BadgeQuery).get("suite", "")
    text, tone = status(project, suite)
    label = Truncator("".join(filter(str.isprintable, suite))).chars(40) or "performance"
    left = _BadgePart(label, "#444c56", 0, _width(label))
    right = _BadgePart(text, _BADGE_COLOURS[tone], left.width, _width(text))
    drawing = render_to_string("web/badge.svg", {"parts": [left, right], "width": left.width + right.width})
    return HttpResponse(drawing, content_type="image/svg+xml; charset=utf-8")


def _width(text: str) -> int:
    """In pixels, with padding. The drawing stretches the text to fit, whichever font the reader has."""
    return 12 + round(
        sum(4 if letter in " ,.:;fijlrt1I" else 10 if letter in "mwMW" else 7 for letter in text)
    )
