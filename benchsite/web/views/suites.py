"""Grouping benchmarks into suites by pattern."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_POST

from benchsite.contract.figures import counted
from benchsite.projects.access import Right
from benchsite.projects.models import Project
from benchsite.regressions import rules
from benchsite.reports.suite_patterns import survey
from benchsite.web.access import project_page
from benchsite.web.forms.rules import SuitePatternForm


@project_page(to_post=Right.MAINTAIN)
def patterns(request: HttpRequest, project: Project) -> HttpResponse:
    form = SuitePatternForm(request.POST or None)
    if not (form.is_valid() and form.may_replace(_replaced(project, form.cleaned_data))):
        return TemplateResponse(request, "web/suite_patterns.html", {"form": form, "found": survey(project)})
    saved = rules.set_suite_pattern(project, **form.cleaned_data)
    if count := sum(count for pattern, count in survey(project).stored if pattern.id == saved.id):
        messages.success(request, f"Put {counted(count, 'benchmark')} in the suite {saved.suite}.")
    else:
        messages.warning(
            request,
            "This pattern groups no benchmark. It is kept for later ones; check its spelling and case.",
        )
    return redirect("suite-patterns", project.slug)


def _replaced(project: Project, new: dict[str, str]) -> str:
    old = project.suite_patterns.filter(benchmark=new["benchmark"]).exclude(suite=new["suite"]).first()
    return f"This pattern already puts its benchmarks in the suite {old.suite}." if old else ""


@project_page(to_post=Right.MAINTAIN)
@require_POST
def delete_pattern(request: HttpRequest, project: Project, pattern_id: int) -> HttpResponse:
    rules.delete_suite_pattern(project, pattern_id)
    messages.success(request, "Removed the pattern.")
    return redirect("suite-patterns", project.slug)
