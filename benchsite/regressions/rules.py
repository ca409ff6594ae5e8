"""Which branches are tracked, which benchmarks are muted, and how large a step must be to matter."""

import re

from django.db import transaction

from benchsite.contract.thresholds import Rule, Thresholds, glob
from benchsite.errors import InputError
from benchsite.projects.models import Project
from benchsite.regressions.models import BenchmarkRule
from benchsite.results.pending import request_analysis


class Rules(Thresholds):
    """A project's thresholds, and the branches that it tracks."""

    def __init__(self, project: Project) -> None:
        rules = [Rule(one.benchmark, one.muted, one.least_effect) for one in project.rules.all()]
        super().__init__(project.least_effect, rules)
        self._branches = [
            re.compile(re.escape(project.default_branch) + r"\Z"),
            *map(glob, project.tracked_branches),
        ]

    def tracks(self, branch: str) -> bool:
        return any(pattern.match(branch) for pattern in self._branches)


@transaction.atomic
def set_rule(
    project: Project, benchmark: str, muted: bool = False, least_effect: float | None = None
) -> BenchmarkRule:
    if least_effect is None and not muted:
        raise InputError("give a least effect, or mute it", "least_effect")
    rule, _ = project.rules.update_or_create(
        benchmark=benchmark, defaults={"muted": muted, "least_effect": least_effect}
    )
    request_analysis(project.runs.all())
    return rule


@transaction.atomic
def delete_rule(rule: BenchmarkRule) -> None:
    rule.delete()
    request_analysis(rule.project.runs.all())


@transaction.atomic
def save_settings(project: Project) -> None:
    """Save the project, and judge its history again if the terms have changed."""
    stored = Project.objects.get(id=project.id)
    project.save()
    terms = ("least_effect", "default_branch", "tracked_branches")
    if any(getattr(stored, name) != getattr(project, name) for name in terms):
        request_analysis(project.runs.all())
