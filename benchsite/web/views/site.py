"""Pages that belong to no project."""

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from benchsite.projects.access import visible_projects
from benchsite.regressions.alerts.queries import needing_attention
from benchsite.web.forms.settings import NewProjectForm


def projects(request: HttpRequest) -> HttpResponse:
    visible = list(visible_projects(request.user).annotate(last_run_at=Max("testbeds__device__last_run_at")))
    attention = list(needing_attention().filter(project__in=visible).values_list("project", flat=True))
    rows = [(project, attention.count(project.id)) for project in sorted(visible, key=lambda one: one.slug)]
    return TemplateResponse(request, "web/projects.html", {"rows": rows})


@login_required
def new_project(request: HttpRequest) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied
    form = NewProjectForm(request.POST or None)
    if form.is_valid():
        return redirect(form.save())
    return TemplateResponse(request, "web/new_project.html", {"form": form})
