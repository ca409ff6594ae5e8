"""Who owns which suite."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from benchsite.notifications.people import owners
from benchsite.projects.access import Right, members_of
from benchsite.projects.models import Project
from benchsite.web.access import page_of, project_page
from benchsite.web.forms import refusals_on, report_errors
from benchsite.web.forms.people import OwnerForm


@project_page(to_view=Right.MAINTAIN, to_post=Right.MAINTAIN)
def suite_owners(request: HttpRequest, project: Project) -> HttpResponse:
    owned_by = {one.suite: one.user for one in project.suite_owners.select_related("user")}
    if request.method == "POST":
        named = request.POST.get("suite", "")
        stored = {"suite": named, "owner": owned_by[named].username if named in owned_by else ""}
        form = OwnerForm(request.POST, initial=stored)
        if form.is_valid():
            with refusals_on(form):
                suite = form.cleaned_data["suite"]
                owned = owners.set_owner(project, suite, form.cleaned_data["owner"])
                messages.success(request, f"New alerts of {suite} go to {owned.user if owned else 'nobody'}.")
        report_errors(request, form)
        return redirect(request.get_full_path())
    suites = owners.suites(project)
    rows = [(suite, owned_by.get(suite)) for suite in sorted({*suites, *owned_by})]
    context = {
        "suites": suites,
        "page": page_of(request, rows, 50),
        "names": list(members_of(project).order_by("username").values_list("username", flat=True)),
    }
    return TemplateResponse(request, "web/settings/owners.html", context)
