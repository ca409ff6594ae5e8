"""The project's own settings and its thresholds."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_POST

from benchsite.projects.access import Right
from benchsite.projects.models import Project
from benchsite.regressions import rules
from benchsite.web.access import page_of, project_page
from benchsite.web.forms import ProjectForm, RuleForm, refusals_on


@project_page(to_view=Right.ADMIN)
def general(request: HttpRequest, project: Project) -> HttpResponse:
    # A form that fails has already written to its instance, which must not be the page's own.
    form = ProjectForm(request.POST or None, instance=Project.objects.get(id=project.id))
    if form.is_valid():
        rules.save_settings(form.instance)
        messages.success(request, "Saved.")
        return redirect("settings", project.slug)
    return TemplateResponse(request, "web/settings/general.html", {"form": form})


@project_page(to_view=Right.MAINTAIN, to_post=Right.MAINTAIN)
def thresholds(request: HttpRequest, project: Project) -> HttpResponse:
    form = RuleForm(request.POST or None, initial={"benchmark": request.GET.get("benchmark", "")})
    if form.is_valid():
        with refusals_on(form):
            rules.set_rule(project, **form.cleaned_data)
            messages.success(request, "Saved. The history is being judged again.")
            return redirect("thresholds", project.slug)
    context = {"form": form, "page": page_of(request, project.rules.order_by("benchmark"), 100)}
    return TemplateResponse(request, "web/settings/thresholds.html", context)


@project_page(to_view=Right.MAINTAIN, to_post=Right.MAINTAIN)
@require_POST
def delete_rule(request: HttpRequest, project: Project, rule_id: int) -> HttpResponse:
    rules.delete_rule(project.rules.get(id=rule_id))
    messages.success(request, "Removed. The history is being judged again.")
    return redirect("thresholds", project.slug)
