"""Which branches are tracked, which benchmarks are muted, and how large a step must be to matter."""

import re
from collections import Counter
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count

from benchsite.contract.thresholds import Rule, Threshold, Thresholds, glob
from benchsite.errors import InputError
from benchsite.projects.models import Project
from benchsite.regressions.models import BenchmarkRule
from benchsite.results import suites
from benchsite.results.models import Series, SuitePattern
from benchsite.results.pending import request_analysis
from benchsite.storage import fast_reads

SCOPE = ("suite", "benchmark", "metric")


class Rules(Thresholds):
    """A project's thresholds, and the branches that it tracks."""

    def __init__(self, project: Project) -> None:
        rules = [Rule(*row) for row in project.rules.values_list(*Rule.__struct_fields__)]
        patterns = suites.patterns_of(project.id) if any(rule.suite for rule in rules) else []
        super().__init__(project.least_effect, rules, patterns)
        self._branches = [
            re.compile(re.escape(project.default_branch) + r"\Z"),
            *map(glob, project.tracked_branches),
        ]

    def of(self, series: Series) -> Threshold:
        return self.threshold(series.benchmark, series.suite, series.metric)

    def tracks(self, branch: str) -> bool:
        return any(pattern.match(branch) for pattern in self._branches)


class Reach(NamedTuple):
    """How many series a rule matches, and for how many of those no narrower rule overrules it."""

    matches: int
    decides: int


class Coverage:
    """What each rule does to the project's live series, and the suites and metrics that those have."""

    def __init__(self, project: Project) -> None:
        rules = Rules(project)
        live = Series.objects.filter(testbed__project=project, archived=False)
        kinds = list(fast_reads.raw_rows(live.values_list(*SCOPE).annotate(count=Count("*"))))
        self.suites = {suite for suite, *_ in kinds} - {""}
        self.metrics = {metric for _, _, metric, _ in kinds} - {""}
        self._matches: Counter[tuple[str, str, str]] = Counter()
        self._decides: Counter[tuple[str, str, str]] = Counter()
        for suite, benchmark, metric, count in kinds:
            for rank, rule in enumerate(rules.matching(benchmark, suite, metric)):
                self._matches[_scope(rule)] += count
                self._decides[_scope(rule)] += 0 if rank else count

    def of(self, rule: BenchmarkRule) -> Reach:
        return Reach(self._matches[_scope(rule)], self._decides[_scope(rule)])


def _scope(rule: Rule | BenchmarkRule) -> tuple[str, str, str]:
    return rule.suite, rule.benchmark, rule.metric


@transaction.atomic
def set_rule(
    project: Project,
    benchmark: str = "",
    muted: bool = False,
    least_effect: float | None = None,
    suite: str = "",
    metric: str = "",
) -> BenchmarkRule:
    if not (benchmark or suite or metric):
        raise InputError("name a benchmark, a suite or a metric", "benchmark")
    if least_effect is None and not muted:
        raise InputError("give a least effect, or mute it", "least_effect")
    rule, _ = project.rules.update_or_create(
        benchmark=benchmark,
        suite=suite,
        metric=metric,
        defaults={"muted": muted, "least_effect": least_effect},
    )
    request_analysis(project.runs.all())
    return rule


@transaction.atomic
def delete_rule(rule: BenchmarkRule) -> None:
    rule.delete()
    request_analysis(rule.project.runs.all())


@transaction.atomic
def set_suite_pattern(project: Project, benchmark: str, suite: str) -> SuitePattern:
    project.lock()
    pattern, _ = project.suite_patterns.update_or_create(benchmark=benchmark, defaults={"suite": suite})
    suites.regroup(project)
    return pattern


@transaction.atomic
def delete_suite_pattern(project: Project, pattern_id: int) -> None:
    project.lock()
    project.suite_patterns.get(id=pattern_id).delete()
    suites.regroup(project)


@transaction.atomic
def save_settings(project: Project) -> None:
    """Save the project, and judge its history again if the terms have changed."""
    stored = Project.objects.get(id=project.id)
    project.save()
    terms = ("least_effect", "default_branch", "tracked_branches")
    if any(getattr(stored, name) != getattr(project, name) for name in terms):
        request_analysis(project.runs.all())
