"""Which runs make a branch's trend, and reading a series along it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import F, Q, QuerySet

from benchsite.contract.results import Point
from benchsite.projects.models import Project
from benchsite.results.commits.graph import ancestry
from benchsite.results.models import Branch, Commit, Result, Run, Series, Testbed
from benchsite.storage import bulk, fast_reads
from benchsite.storage.fast_reads import FixedQuery, IsoTime

OLDEST_FIRST = ("position", "started_at", "key")
NEWEST_FIRST = tuple(f"-{field}" for field in OLDEST_FIRST)
STATUS_NAMES = {status.value: str(status.label) for status in Result.Status}
# What a `Point` takes from its run, in its own order.
POINT_FIELDS: tuple[Any, ...] = (
    "key",
    "commit__hash",
    "commit__subject",
    IsoTime("started_at"),
    "setup__driver_version",
)
_ANALYSABLE = Run.objects.filter(pull_request=None, invalid=False, dropped=False).exclude(
    purpose=Run.Purpose.EXPERIMENT
)
_TWO_BRANCHES = FixedQuery(lambda project_id: Branch.objects.filter(project=project_id)[:2], int)


@dataclass(frozen=True)
class Trend:
    """A branch's own runs, and those of the default branch up to `fork`."""

    branch: Branch
    fork: int | None = None

    @classmethod
    def of(cls, branch: Branch) -> "Trend":
        return cls(branch, None if branch.name == branch.project.default_branch else _fork_position(branch))

    def candidates(self) -> QuerySet[Run]:
        """The runs on the trend, and those that only their setup keeps off it."""
        on_branch = Q(branch=self.branch)
        if self.fork is not None:
            project = self.branch.project
            on_branch |= Q(
                branch__in=project.branches.filter(name=project.default_branch), position__lte=self.fork
            )
        return analysable_runs().filter(on_branch)

    def runs(self) -> QuerySet[Run]:
        return self.candidates().filter(off_setup=False)


def analysable_runs() -> QuerySet[Run]:
    return _ANALYSABLE.all()


def _fork_position(branch: Branch) -> int | None:
    """Where the branch's ancestry meets the default branch, if that is known."""
    own = analysable_runs().filter(branch=branch).exclude(commit=None)
    first = own.order_by(*OLDEST_FIRST).values_list("commit", flat=True).first()
    if first is None:
        return None
    chain = bulk.among(ancestry(first))
    on_default = analysable_runs().filter(project=branch.project, branch__name=branch.project.default_branch)
    shared = Q(id__in=on_default.filter(commit__in=chain).values("commit"))
    shared |= Q(id__in=on_default.filter(commit__parent__in=chain).values("commit__parent"))
    return Commit.objects.filter(shared).order_by("-position").values_list("position", flat=True).first()


def earlier_than(run: Run) -> Q:
    tied = Q(started_at__lt=run.started_at) | Q(started_at=run.started_at, key__lt=run.key)
    return Q(position__lte=run.position) & (Q(position__lt=run.position) | tied)


def not_earlier_than(run: Run) -> Q:
    return Q(position__gte=run.position) & ~earlier_than(run)


def measured_out_of_their_time(runs: Sequence[Run], alike: Callable[[Run, Run], bool]) -> set[int]:
    """The ids of reruns and backfills, among runs in trend order, that are not `alike` either neighbour.

    An old commit measured on today's setup is evidence about a cause, not a step in the past.
    """
    late: set[int] = set()
    # The two commits ahead that were measured first. One alone may just have a wrong clock.
    ahead: dict[int, datetime] = {}
    for run in reversed(runs):
        overtaken = run.commit_id and len(ahead) == 2 and run.started_at > max(ahead.values())
        if overtaken or run.purpose != Run.Purpose.TREND:
            late.add(run.id)
        elif run.commit_id:
            ahead[run.commit_id] = run.started_at
            ahead = dict(sorted(ahead.items(), key=lambda pair: pair[1])[:2])
    if len(late) == len(runs):
        return set()

    mismatched = set(late)
    for direction in (runs, reversed(runs)):
        neighbour = None
        for run in direction:
            if run.id not in late:
                neighbour = run
            elif neighbour and alike(neighbour, run):
                mismatched.discard(run.id)
    return mismatched


def superseded(runs: Sequence[Run]) -> set[int]:
    """The ids of runs, among some in trend order, on a lineage that the newest commit has forked away from.

    They are what a force-push replaced, when its runs arrive before its branch head does. The fork has to be
    known, since a date proves nothing, and has to be more than a stale clone's unpushed work could be.
    """
    measured = [run for run in runs if run.commit]
    parents = {run.commit.id: run.commit.parent_id for run in measured if run.commit}
    chain: list[int] = []
    commit_id = measured[-1].commit_id if measured else None
    while commit_id:
        chain.append(commit_id)
        commit_id = parents.get(commit_id)
    depths = {commit_id: depth for depth, commit_id in enumerate(chain)}

    # For each commit off the chain, how many commits the chain has gained since their fork.
    gained: dict[int, int] = {}
    for commit_id, parent_id in parents.items():
        if (
            commit_id not in depths
            and parent_id
            and (since := depths.get(parent_id) or gained.get(parent_id))
        ):
            gained[commit_id] = since
    replaced: set[int] = set()
    for since in set(gained.values()):
        lineage = {commit_id for commit_id in gained if gained[commit_id] == since}
        if since >= len(lineage) or (since > 1 and not _holds_head(measured[-1].branch_id, lineage)):
            replaced |= lineage
    return {run.id for run in measured if run.commit_id in replaced}


def _holds_head(branch_id: int, lineage: set[int]) -> bool:
    head = Branch.objects.values_list("head", flat=True).get(id=branch_id)
    return bool(head) and not lineage.isdisjoint(ancestry(head))


def branches_of(series: Series) -> list[Branch]:
    """The branches on which the series has a trend: the default one first, then by name."""
    project = series.testbed.project
    measured = analysable_runs().filter(results__series=series).values("branch")
    return sorted(
        project.branches.filter(id__in=measured), key=lambda b: (b.name != project.default_branch, b.name)
    )


def chosen_trend(project: Project, series: Series, branch_name: str = "") -> Trend:
    """The named branch's trend, else the default branch's, unless the series was never measured there."""
    if branch_name:
        return Trend.of(project.branches.get(name=branch_name))
    if len(only := _TWO_BRANCHES.objects(project.id)) == 1:
        only[0].project = project
        return Trend(only[0])
    default = project.branches.filter(name=project.default_branch).first()
    if default and Trend(default).runs().filter(testbed=series.testbed_id, results__series=series).exists():
        return Trend(default)
    return Trend.of((branches_of(series) or only)[0])


def home_trend(testbed: Testbed) -> Trend | None:
    """The default branch's; for a testbed that never ran there, that of its newest run."""
    runs = analysable_runs().filter(testbed=testbed).select_related("branch__project").order_by(*NEWEST_FIRST)
    newest = runs.filter(branch__name=F("project__default_branch")).first() or runs.first()
    return Trend.of(newest.branch) if newest else None


def _point_rows(runs: QuerySet[Run], testbed_id: int, series_id: int) -> QuerySet[Run, tuple[Any, ...]]:
    own = runs.filter(testbed=testbed_id, results__series=series_id).order_by(*NEWEST_FIRST)
    return own.values_list(*POINT_FIELDS, "results__value", "results__status")


_ALL_POINTS = FixedQuery(
    lambda branch_id, *rest: _point_rows(Trend(Branch(id=branch_id)).runs(), *rest), int, int, int
)


def points(series: Series, trend: Trend, limit: int, chosen: Q) -> list[Point]:
    """The newest `limit` points among the chosen runs. Oldest first."""
    if chosen or trend.fork is not None:
        rows = list(
            fast_reads.raw_rows(
                _point_rows(trend.runs().filter(chosen), series.testbed_id, series.id)[:limit]
            )
        )
    else:
        rows = _ALL_POINTS.rows(trend.branch.id, series.testbed_id, series.id, limit=limit)
    return [
        Point(
            run, commit, subject, datetime.fromisoformat(time), version or None, value, STATUS_NAMES[status]
        )
        for run, commit, subject, time, version, value, status in reversed(rows)
    ]
