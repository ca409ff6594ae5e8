"""Merging a whole benchmark, or one case of it, into another on every testbed."""

from dataclasses import dataclass, field
from operator import attrgetter

from django.db.models import QuerySet

from benchsite.errors import InputError
from benchsite.projects.models import Project
from benchsite.renames import joins
from benchsite.renames.joins import Join
from benchsite.results.models import Result, Run, Series
from benchsite.results.names.aliases import Aliases
from benchsite.results.names.identity import Case, fingerprint
from benchsite.results.pending import request_analysis
from benchsite.storage import bulk, fast_reads


@dataclass
class BenchmarkPlan:
    """What a merge will do. `moved` holds the series with none to join, renamed but not yet saved."""

    old: str | Case
    new: str | Case
    aliases: Aliases
    joins: list[Join] = field(default_factory=list)
    moved: list[Series] = field(default_factory=list)


def name_of(side: str | Case) -> str:
    return side if isinstance(side, str) else side.benchmark


def series_named(project: Project, side: str | Case) -> QuerySet[Series]:
    series = Series.objects.filter(testbed__project=project)
    return series.filter(benchmark=side) if isinstance(side, str) else series.filter(case=fingerprint(side))


def plan(project: Project, old: str | Case, new: str | Case) -> BenchmarkPlan:
    before = Aliases.of(project)
    sources = list(series_named(project, old).order_by("id"))
    _check_names(before, old, new, exists=bool(sources))
    sources = _never_measured_together(project, sources, before, old, new)
    if isinstance(old, Case) and isinstance(new, Case):
        planned = BenchmarkPlan(old, new, before.with_case(old, new))
        targets = dict.fromkeys(sources, new)
    else:
        in_use = {_case(one) for one in series_named(project, new).filter(archived=False)}
        planned = BenchmarkPlan(old, new, before.with_name(name_of(old), name_of(new), in_use))
        targets = _targets(sources, name_of(new), before, planned.aliases)
    _pair_up(project, planned, targets)
    if isinstance(old, str) and before.cases and planned.joins:
        _check_pairs(planned.joins)
    return planned


def _case(series: Series) -> Case:
    return Case.of(series.benchmark, series.params, series.metric)


def _check_names(aliases: Aliases, old: str | Case, new: str | Case, exists: bool) -> None:
    def meaning(side: str | Case) -> str | Case:
        return aliases.names.get(side, side) if isinstance(side, str) else aliases.resolve(side)

    if isinstance(old, str) != isinstance(new, str):
        raise InputError("give two names, or two cases with benchmark, params and metric", "new")
    if old == new:
        raise InputError("it is the same as the old one", "new")
    if not exists and meaning(old) != old:
        raise InputError(f"{old} is already an alias of {meaning(old)}", "old")
    if not exists:
        exactly = "" if isinstance(old, str) else " with exactly these params and this metric"
        raise InputError(f"this project has no benchmark {old}{exactly}", "old")
    # One case cannot go back to a name whose other cases all lead elsewhere.
    taken = new.benchmark if isinstance(new, Case) and new.benchmark in aliases.names else new
    if meaning(taken) not in (taken, old):
        raise InputError(
            f"{taken} is an alias of {meaning(taken)}: merge into that, or remove the alias", "new"
        )


def _never_measured_together(
    project: Project, sources: list[Series], aliases: Aliases, old: str | Case, new: str | Case
) -> list[Series]:
    """Refuses unless the series that share a run with the new name are archived. Those keep the old one."""
    ours, theirs = series_named(project, old), series_named(project, new)
    # A case that went from the one name to the other by itself shares its runs with those that stayed.
    if crossed := [to for case, to in aliases.cases.items() if {case.benchmark, to.benchmark} == {old, new}]:
        apart = list(map(fingerprint, crossed))
        ours, theirs = ours.exclude(case__in=apart), theirs.exclude(case__in=apart)
    runs = Result.objects.filter(series__in=theirs.values("id")).values("run")
    shared = Result.objects.filter(series__in=ours.values("id"), run__in=runs)
    clashing = set(shared.values_list("series", flat=True).distinct())
    if live := next((one for one in sources if one.id in clashing and not one.archived), None):
        raise _no_rename(old, new, shared.filter(series=live).values_list("run__key", flat=True)[0])
    return [one for one in sources if one.id not in clashing]


def _no_rename(old: object, new: object, run: str) -> InputError:
    return InputError(f"{old} and {new} were both measured in run {run}, so this is no rename")


def _targets(sources: list[Series], name: str, before: Aliases, after: Aliases) -> dict[Series, Case]:
    """The same case under the new name, or what that is an alias of, unless another series goes there."""
    targets = {one: _case(one)._replace(benchmark=name) for one in sources}
    taken = {(one.testbed_id, case) for one, case in targets.items() if not one.archived}
    for one, case in targets.items():
        further = after.cases.get(case)
        # A series whose own case is an alias exists because it was measured beside its successor.
        if further and _case(one) not in before.cases and (one.testbed_id, further) not in taken:
            taken.add((one.testbed_id, further))
            targets[one] = further
    return targets


def _pair_up(project: Project, planned: BenchmarkPlan, targets: dict[Series, Case]) -> None:
    testbeds = project.testbeds.select_related("device__machine").in_bulk()
    digests = {case: fingerprint(case) for case in set(targets.values())}
    theirs = Series.objects.filter(testbed__project=project, case__in=bulk.among(digests.values()))
    live = {(one.testbed_id, one.case): one for one in theirs.filter(archived=False).defer("params")}
    for one, case in targets.items():
        one.testbed = testbeds[one.testbed_id]
        if not one.archived and (counterpart := live.get((one.testbed_id, digests[case]))):
            counterpart.testbed = one.testbed
            planned.joins.append(Join.of(one, counterpart))
        else:
            planned.moved.append(Series(id=one.id, case=digests[case], label=str(case), **case.as_fields()))


def _check_pairs(pairs: list[Join]) -> None:
    """Refuses pairs that were measured in one run. Only aliases of single cases can still lead to those."""
    counterpart_of = {join.old.id: join.new.id for join in pairs}
    ids = bulk.among([*counterpart_of, *counterpart_of.values()])
    measured = set(fast_reads.raw_rows(Result.objects.filter(series__in=ids).values_list("series", "run")))
    for series_id, run_id in measured:
        if (counterpart_of.get(series_id), run_id) in measured:
            old, new, _ = next(join for join in pairs if join.old.id == series_id)
            raise _no_rename(old, new, Run.objects.get(id=run_id).key)


def apply(project: Project, planned: BenchmarkPlan) -> None:
    joins.apply(planned.joins)
    names = ["case", "benchmark", "params", "metric", "label"]
    bulk.update_rows(Series, names, ["id"], map(attrgetter(*names, "id"), planned.moved))
    planned.aliases.save(project)
    # Series that already had the new name count too, as they may come under the old name's rule.
    touched = {one.id for one in planned.moved} | {join.new.id for join in planned.joins}
    touched.update(series_named(project, planned.new).values_list("id", flat=True))
    measured = Result.objects.filter(series__in=bulk.among(touched)).values("run")
    request_analysis(Run.objects.filter(id__in=measured))
