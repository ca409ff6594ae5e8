"""Choosing the runs that stand for the two sides of a comparison."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import Case, Q, QuerySet, When

from benchsite.projects.models import Project
from benchsite.results import trend
from benchsite.results.commits import ancestry
from benchsite.results.models import Commit, Run, Testbed
from benchsite.results.setups import is_known, same_setup
from benchsite.storage import bulk

# A side's runs on other commits bring those commits' effects along, so few are taken.
_RUNS_ACROSS_COMMITS = 3
_RUNS_OF_ONE_COMMIT = 10


@dataclass(frozen=True)
class Pair:
    """Each side is on one testbed, oldest first. With an empty base, only failures tell."""

    base: list[Run]
    head: list[Run]


class Use(NamedTuple):
    """A run, as far as choosing among thousands needs it. They sort in trend order."""

    position: int
    started_at: datetime
    id: int
    commit: int | None
    testbed: int
    branch: int
    off_setup: bool


def detailed(runs: QuerySet[Run]) -> QuerySet[Run]:
    related = "testbed__device__machine", "setup", "commit", "branch__project", "project"
    return runs.select_related(*related).defer("telemetry", "testbed__device__properties")


def default_base(head: Run) -> Run | None:
    """The nearest measured ancestor on the same device and variant; without ancestry, the run before."""
    candidates = (
        detailed(trend.analysable_runs()).exclude(id=head.id).filter(_may_stand_for(head), off_setup=False)
    )
    candidates = candidates.filter(
        testbed__device=head.testbed.device_id, testbed__variant=head.testbed.variant
    )
    start = head.pull_request_base_id or (head.commit.parent_id if head.commit else None)
    # An experiment on a measured commit is about something other than the commit.
    if head.commit_id and head.purpose == Run.Purpose.EXPERIMENT and head.pull_request is None:
        start = head.commit_id
    choices = [Q(commit__in=bulk.among(ancestry(start)))] if start else []
    earlier = trend.earlier_than(head)
    if head.pull_request_base and head.pull_request_base.time:
        earlier = Q(position__lte=head.pull_request_base.position)
    choices += [earlier & Q(branch=head.branch_id), earlier & Q(branch__name=head.project.default_branch)]
    for same_driver in (Q(testbed=head.testbed_id), Q()):
        for choice in choices:
            if base := candidates.filter(same_driver, choice).order_by(*trend.NEWEST_FIRST).first():
                return _rerun_on_the_same_setup(base, head) or base
    return None


def _may_stand_for(head: Run) -> Q:
    """Against a run of only some benchmarks, all the others would be missing."""
    return Q(partial=False) | Q(result_count__gte=head.result_count)


def _rerun_on_the_same_setup(base: Run, head: Run) -> Run | None:
    if base.commit_id is None or same_setup(base, head):
        return None
    reruns = trend.analysable_runs().filter(
        _may_stand_for(head), testbed=base.testbed_id, commit=base.commit_id
    )
    newest_first = detailed(reruns).exclude(id=head.id).order_by("-started_at")
    return next((run for run in newest_first if same_setup(run, head)), None)


def commit_pairs(
    project: Project, testbeds: QuerySet[Testbed], base: Commit | None, head: Commit
) -> list[Pair]:
    """One for each testbed that measured both, on one setup where it can."""
    runs = project.runs.filter(testbed__in=testbeds.values("id"), invalid=False)
    measured = defaultdict(list)
    for run in detailed(runs.filter(commit__in=[head, base or head])).order_by("testbed", "started_at"):
        measured[run.testbed_id, run.commit_id].append(run)
    pairs = []
    for testbed_id in dict.fromkeys(testbed_id for testbed_id, _ in measured):
        heads = _representative(measured.get((testbed_id, head.id), []))
        if base:
            bases = _representative(measured.get((testbed_id, base.id), []))
        else:
            whole = [run for run in heads if not run.partial] or heads
            bases = [ancestor] if whole and (ancestor := default_base(whole[-1])) else []
        if bases and heads:
            setups = {run.setup_id for run in bases}
            last = next((run for run in reversed(heads) if run.setup_id in setups), heads[-1])
            pairs.append(Pair(reruns_like(bases, last), reruns_like(heads, last)))
    return pairs


def _representative(runs: list[Run]) -> list[Run]:
    """Where there is a choice: no experiments, and no setup that has only runs of some benchmarks."""
    runs = [run for run in runs if run.purpose != Run.Purpose.EXPERIMENT] or runs
    whole = {run.setup_id for run in runs if not run.partial}
    return [run for run in runs if run.setup_id in whole] or runs


def reruns_like(runs: list[Run], like: Run) -> list[Run]:
    """Those on the setup of `like`, or else on that of the newest."""
    alike = [run for run in runs if same_setup(run, like)]
    chosen = alike or [run for run in runs if same_setup(run, runs[-1])]
    kept = sorted(chosen, key=lambda run: not run.partial)[-_RUNS_OF_ONE_COMMIT:]
    return [run for run in chosen if run in kept]


def uses_by_version(testbeds: Sequence[int], versions: Sequence[str] = ()) -> dict[str, list[Use]]:
    """In the order of first use. Experiments count only for a candidate, which has no other runs."""
    runs = Run.objects.filter(
        testbed__in=bulk.among(testbeds), pull_request=None, invalid=False, dropped=False, partial=False
    )
    if versions:
        runs = runs.filter(setup__driver_version__in=versions)
    found: dict[str, dict[tuple[int, bool], list[Use]]] = defaultdict(lambda: defaultdict(list))
    for version, purpose, *fields in runs.order_by("started_at").values_list(
        "setup__driver_version", "purpose", *Use._fields
    ):
        use = Use._make(fields)
        found[version][use.testbed, purpose == Run.Purpose.EXPERIMENT].append(use)
    return {
        version: sorted(
            use
            for (testbed, experiment), uses in kinds.items()
            if not experiment or (testbed, False) not in kinds
            for use in uses
        )
        for version, kinds in found.items()
        if is_known(version)
    }


def closest(base: list[Use], head: list[Use]) -> tuple[list[Use], list[Use]]:
    """The runs of two driver versions that differ least in anything else: on one commit, or next in time."""
    shared = {use.commit for use in base} & {use.commit for use in head}
    # Runs without a commit measure the same code only in a lab that never names one.
    if any(use.commit for use in base + head):
        shared.discard(None)
    if shared:
        commit = next(use.commit for use in reversed(head) if use.commit in shared)
        olds, news = ([use for use in side if use.commit == commit] for side in (base, head))
        return olds[-_RUNS_OF_ONE_COMMIT:], news[-_RUNS_OF_ONE_COMMIT:]
    base, head = _on_one_trend(base, head)
    early, late = sorted((base, head))
    ending = [use for use in early if use < late[0]][-_RUNS_ACROSS_COMMITS:]
    beginning = late[:_RUNS_ACROSS_COMMITS]
    return (ending, beginning) if early is base else (beginning, ending)


def _on_one_trend(base: list[Use], head: list[Use]) -> tuple[list[Use], list[Use]]:
    """Where there is a choice: no old commits measured later, and only the busiest branch that both ran."""
    base, head = ([use for use in side if not use.off_setup] or side for side in (base, head))
    shared = {use.branch for use in base} & {use.branch for use in head}
    if not shared:
        return base, head
    ((branch, _),) = Counter(use.branch for use in base + head if use.branch in shared).most_common(1)
    return [use for use in base if use.branch == branch], [use for use in head if use.branch == branch]


def loaded(chosen: Sequence[tuple[list[Use], list[Use]]]) -> list[Pair]:
    ids = bulk.among(use.id for pair in chosen for side in pair for use in side)
    runs = detailed(Run.objects.filter(id__in=ids)).in_bulk()
    return [Pair(*([runs[use.id] for use in side] for side in pair)) for pair in chosen]


def driver_pairs(testbeds: QuerySet[Testbed], base: str, head: str) -> list[Pair]:
    """One for each testbed that ran both versions, or for two installs kept side by side as variants."""
    installs: dict[tuple[int, str], list[int]] = defaultdict(list)
    for testbed in testbeds:
        installs[testbed.device_id, testbed.driver].append(testbed.id)
    uses: dict[tuple[str, int], list[Use]] = defaultdict(list)
    for version, listed in uses_by_version([one.id for one in testbeds], [base, head]).items():
        for use in listed:
            uses[version, use.testbed].append(use)
    chosen = []
    for ids in installs.values():
        olds, news = ([one for one in ids if (version, one) in uses] for version in (base, head))
        matches = [(one, one) for one in olds if one in news] or list(zip(olds[:1], news[:1], strict=False))
        chosen += [closest(uses[base, old], uses[head, new]) for old, new in matches]
    return loaded(chosen)


def _standing_for(testbed: Testbed) -> QuerySet[Run]:
    """Experiments and pull requests count only for a testbed that has run nothing else."""
    runs = trend.analysable_runs().filter(testbed=testbed, partial=False)
    return runs if runs.exists() else testbed.runs.filter(invalid=False)


def device_pair(base: Testbed, head: Testbed) -> Pair | None:
    """Their runs of the newest commit that both measured, or else the newest of each.

    The default branch comes first, as a release branch's newest run holds old code.
    """
    olds, news = _standing_for(base), _standing_for(head)
    elsewhere = Case(When(branch__name=head.project.default_branch, then=0), default=1)
    order: tuple[Case | str, ...] = (elsewhere, *trend.NEWEST_FIRST)
    shared = news.filter(commit__in=olds.values("commit")).order_by(*order)
    on_it = Q(commit=commit) if (commit := shared.values_list("commit", flat=True).first()) else Q()
    old, new = (detailed(side.filter(on_it)).order_by(*order).first() for side in (olds, news))
    return Pair([old], [new]) if old and new else None
