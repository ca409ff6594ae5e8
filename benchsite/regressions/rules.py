"""Which branches are tracked, which benchmarks are muted, and how large a step must be to matter."""

import re
from fnmatch import translate
from typing import NamedTuple

from django.db import transaction

from benchsite.errors import InputError
from benchsite.projects.models import Project
from benchsite.regressions.models import BenchmarkRule
from benchsite.results.pending import request_analysis


class Threshold(NamedTuple):
    muted: bool
    least_effect: float
    """As a fraction."""


class Rules:
    """A project's thresholds. An exact name beats a pattern, and a longer pattern beats a shorter one."""

    def __init__(self, project: Project) -> None:
        self._branches = [
            re.compile(re.escape(project.default_branch) + r"\Z"),
            *map(glob, project.tracked_branches),
        ]
        self._default = project.least_effect
        self._usual = Threshold(False, self._default / 100)
        rules = sorted(project.rules.all(), key=lambda rule: (-len(rule.benchmark), rule.benchmark))
        self._exact = {rule.benchmark: rule for rule in rules}
        self._patterns = [(glob(rule.benchmark), rule) for rule in rules]

    def tracks(self, branch: str) -> bool:
        return any(pattern.match(branch) for pattern in self._branches)

    def threshold(self, benchmark: str) -> Threshold:
        if not self._patterns:
            return self._usual
        matching = (rule for pattern, rule in self._patterns if pattern.match(benchmark))
        rule = self._exact.get(benchmark) or next(matching, None)
        percent = self._default if rule is None or rule.least_effect is None else rule.least_effect
        return Threshold(bool(rule and rule.muted), percent / 100)


def glob(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern in which only * and ? are special, as brackets are common in benchmark names."""
    return re.compile(translate(pattern.replace("[", "[[]")))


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
