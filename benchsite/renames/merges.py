"""Doing a whole merge in one transaction, and reporting what it did."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any

from django.db import transaction
from django.db.models import Count, Q
from msgspec import Meta

from benchsite.errors import InputError
from benchsite.projects.models import Project
from benchsite.regressions import analysis
from benchsite.renames import benchmarks, drivers, machines
from benchsite.renames.joins import Join
from benchsite.renames.references import follow_filters, follow_rule, move_changes
from benchsite.results import suites
from benchsite.results.models import Device, Result, Series
from benchsite.results.names.aliases import as_json
from benchsite.results.names.identity import Case
from benchsite.runs import limits
from benchsite.runs.document import BenchmarkName, Label, Name, Part, Scalar
from benchsite.storage import bulk

MOST_JOINS_LISTED = 100


class MachineRequest(Part):
    old: Name
    new: Name
    dry_run: bool = False
    force: bool = False


class DriverRequest(MachineRequest):
    pass


class OneCase(Part):
    benchmark: BenchmarkName
    params: Annotated[dict[Name, Scalar], Meta(max_length=limits.PARAMS)] = {}
    metric: Label = ""

    @property
    def case(self) -> Case:
        return Case.of(self.benchmark, self.params, self.metric)


class BenchmarkRequest(Part):
    old: BenchmarkName | OneCase
    new: BenchmarkName | OneCase
    dry_run: bool = False


@dataclass
class MergeCounts:
    """How many became one with their like, and how many had none and only changed their name or owner."""

    joined: int = 0
    moved: int = 0

    @classmethod
    def of(cls, counterparts: Mapping[Any, object]) -> "MergeCounts":
        joined = sum(counterpart is not None for counterpart in counterparts.values())
        return cls(joined, len(counterparts) - joined)


@dataclass
class MergeReport:
    """What a merge did, or would do. docs/api.md describes the fields."""

    dry_run: bool
    old: str | dict[str, Any]
    new: str | dict[str, Any]
    devices: MergeCounts = field(default_factory=MergeCounts)
    testbeds: MergeCounts = field(default_factory=MergeCounts)
    series: MergeCounts = field(default_factory=MergeCounts)
    converted: int = 0
    runs: int = 0
    results: int = 0
    joins: list[dict[str, Any]] = field(default_factory=list)
    rule: bool = False
    channels: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def merge_machine(project: Project, request: MachineRequest) -> MergeReport:
    """Merges or renames a machine. An `InputError` leaves everything as it was."""
    with _alone(project, request.dry_run):
        plan = machines.plan(project, request.old, request.new)
        _refuse_unless_forced(plan.objections, request.force)
        report = MergeReport(
            request.dry_run,
            request.old,
            request.new,
            MergeCounts.of(plan.devices),
            MergeCounts.of(plan.testbeds),
        )
        _count(report, plan.joins, plan.moved)
        # The same filter takes a device's id and model.
        keep = Device.objects.filter(
            Q(key=request.old) | Q(model=request.old), machine__project=project
        ).exists()
        report.channels, report.warnings = follow_filters(
            project, "devices", request.old, request.new, keep=keep
        )
        report.warnings += [f"{objection}." for objection in plan.objections]
        if not request.dry_run:
            machines.apply(project, plan)
            _follow_series(project, plan.joins)
    return report


def merge_driver(project: Project, request: DriverRequest) -> MergeReport:
    """Merges two names of a driver. An `InputError` leaves everything as it was."""
    with _alone(project, request.dry_run):
        plan = drivers.plan(project, request.old, request.new)
        _refuse_unless_forced(plan.objections, request.force)
        report = MergeReport(
            request.dry_run, request.old, request.new, testbeds=MergeCounts.of(plan.testbeds)
        )
        _count(report, plan.joins, plan.moved)
        report.warnings = [f"{objection}." for objection in plan.objections]
        if not request.dry_run:
            drivers.apply(project, plan)
            _follow_series(project, plan.joins)
    return report


def _refuse_unless_forced(objections: Sequence[str], force: bool) -> None:
    if objections and not force:
        raise InputError(
            f"{objections[0]}. A merge cannot be undone. To merge them all the same, "
            'give --force, or "force": true in the API'
        )


def merge_benchmark(project: Project, request: BenchmarkRequest) -> MergeReport:
    """Merges or renames a benchmark or a case. An `InputError` leaves everything as it was."""
    old, new = (side if isinstance(side, str) else side.case for side in (request.old, request.new))
    with _alone(project, request.dry_run):
        plan = benchmarks.plan(project, old, new)
        report = MergeReport(request.dry_run, as_json(old), as_json(new))
        _count(report, plan.joins, plan.moved)
        _follow_benchmark(project, plan, report)
        if not request.dry_run:
            benchmarks.apply(project, plan)
            _follow_series(project, plan.joins)
    return report


@contextmanager
def _alone(project: Project, dry_run: bool) -> Iterator[None]:
    """Keeps uploads and the analysis out. What a dry run does to rules and filters is rolled back."""
    with transaction.atomic():
        if not dry_run:
            analysis.interrupt(project)
        project.lock()
        yield
        if dry_run:
            transaction.set_rollback(True)


def _follow_series(project: Project, joins: Sequence[Join]) -> None:
    """A joined series is in the suite of its new name, and a renamed one may match another pattern."""
    move_changes(joins)
    suites.regroup(project, {join.new.id: join.old.suite for join in joins})


def _follow_benchmark(project: Project, plan: benchmarks.BenchmarkPlan, report: MergeReport) -> None:
    old, new = benchmarks.name_of(plan.old), benchmarks.name_of(plan.new)
    if old == new:
        return

    def has_other_cases(name: str, side: str | Case) -> bool:
        merged = benchmarks.series_named(project, side).values("id")
        return benchmarks.series_named(project, name).filter(archived=False).exclude(id__in=merged).exists()

    # A rule covers every case of a name, so one case must not bring its rule upon the others.
    keep, give = has_other_cases(old, plan.old), not has_other_cases(new, plan.new)
    report.rule, about_rules = follow_rule(project, old, new, keep=keep, give=give)
    report.channels, about_channels = follow_filters(project, "benchmarks", old, new, keep=keep)
    report.warnings = about_rules + about_channels


def _count(report: MergeReport, joins: Sequence[Join], moved: Sequence[Series]) -> None:
    report.series = MergeCounts(len(joins), len(moved))
    report.converted = sum(join.scale != 1 for join in joins)
    ids = bulk.among([*(join.old.id for join in joins), *(one.id for one in moved)])
    counts = Result.objects.filter(series__in=ids).aggregate(runs=Count("run", distinct=True), all=Count("*"))
    report.runs, report.results = counts["runs"], counts["all"]
    converted_first = sorted(joins, key=lambda join: join.scale == 1)
    report.joins = [
        {"old": _side_json(join.old), "new": _side_json(join.new), "factor": join.scale}
        for join in converted_first[:MOST_JOINS_LISTED]
    ]


def _side_json(series: Series) -> dict[str, Any]:
    return {"series": series.id, "label": series.label, "testbed": str(series.testbed), "unit": series.unit}
