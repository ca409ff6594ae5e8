"""The rules that mute benchmarks or set their least effect."""

from collections.abc import Mapping

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_POST

from benchsite.contract.figures import counted, number
from benchsite.projects.access import Right
from benchsite.projects.models import Project
from benchsite.regressions import rules
from benchsite.web.access import page_of, project_page
from benchsite.web.forms import refusals_on
from benchsite.web.forms.rules import RuleForm


@project_page(to_view=Right.MAINTAIN, to_post=Right.MAINTAIN)
def thresholds(request: HttpRequest, project: Project) -> HttpResponse:
    form = RuleForm(request.POST or None, initial={name: request.GET.get(name, "") for name in rules.SCOPE})
    if form.is_valid() and form.may_replace(_replaced(project, form.cleaned_data)):
        with refusals_on(form):
            rule = rules.set_rule(project, **form.cleaned_data)
            _report(request, rules.Coverage(project).of(rule))
            return redirect("thresholds", project.slug)
    page, coverage = page_of(request, project.rules.order_by(*rules.SCOPE), 100), rules.Coverage(project)
    context = {
        "form": form,
        "page": page,
        "rules": [(rule, coverage.of(rule)) for rule in page],
        "suites": sorted(coverage.suites),
        "metrics": sorted(coverage.metrics),
    }
    return TemplateResponse(request, "web/settings/thresholds.html", context)


def _replaced(project: Project, new: Mapping[str, object]) -> str:
    old = project.rules.filter(**{name: new[name] for name in rules.SCOPE}).first()
    if old is None or (old.muted, old.least_effect) == (new["muted"], new["least_effect"]):
        return ""
    effect = "mutes this" if old.muted else f"gives this a least effect of {number(old.least_effect)}%"
    return f"A rule already {effect}."


def _report(request: HttpRequest, reach: rules.Reach) -> None:
    if reach.decides:
        series = counted(reach.decides, "series", "series")
        messages.success(request, f"Saved for {series}. The history is being judged again.")
    elif reach.matches:
        messages.warning(
            request, "This rule has no effect: narrower rules cover every series that it matches."
        )
    else:
        messages.warning(
            request,
            "This rule matches no series. It is kept for later ones; check its spelling and its case.",
        )


@project_page(to_view=Right.MAINTAIN, to_post=Right.MAINTAIN)
@require_POST
def delete_rule(request: HttpRequest, project: Project, rule_id: int) -> HttpResponse:
    rules.delete_rule(project.rules.get(id=rule_id))
    messages.success(request, "Removed. The history is being judged again.")
    return redirect("thresholds", project.slug)
