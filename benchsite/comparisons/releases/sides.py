"""Choosing the runs that stand for two releases on each testbed.

A release is often tagged on a commit that no machine measured, and machines measure different commits on one
night. So a side is each testbed's newest measurement up to the release, provided that it is close to it.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby
from typing import NamedTuple

from django.db.models import Q, QuerySet

from benchsite.comparisons.report import is_tag
from benchsite.comparisons.sides import choosing, drivers
from benchsite.comparisons.sides.ancestors import Ancestors
from benchsite.comparisons.sides.pairs import Likeness, Pair, RunRef, Selection, newest_first, refs
from benchsite.contract.releases import ReleaseQuery
from benchsite.errors import InputError
from benchsite.projects.models import Project
from benchsite.results import trend
from benchsite.results.commits import hashes, tags
from benchsite.results.commits.graph import ancestry
from benchsite.results.commits.ordering import moment_of, position_of
from benchsite.results.models import Commit, Run, Testbed
from benchsite.results.search import find_testbeds
from benchsite.storage import bulk

# A run stands in for a release only if it is this close to the newest measurement before that release.
REACH = timedelta(days=7)
# For commits, it must also be within this share of the way to the other release.
_SHARE_OF_THE_WAY = 0.25
# A device that is measured nightly is up to date for this long.
_UP_TO_DATE = timedelta(days=2)
_ONE_NIGHT = timedelta(hours=12)
_MOST_RUNS = 2_000
_VERSION = re.compile(r"(?P<prefix>\D*)\d[\d._-]*(?P<suffix>.*)")


@dataclass(frozen=True)
class Side:
    """One release, and the runs that may stand for it, newest first."""

    name: str
    runs: list[RunRef]
    is_exact: Callable[[RunRef], bool] = lambda run: True
    """Whether a run measured the release itself."""


@dataclass(frozen=True)
class Sides:
    base: Side
    head: Side
    pairs: list[Pair]
    lacking: dict[int, str]
    """What each testbed that has no pair lacks, by its id."""


def chosen(project: Project, params: ReleaseQuery, likeness: Likeness) -> Sides:
    """Raises `InputError` for sides that make no sense, and `ObjectDoesNotExist` for unknown ones."""
    by, testbeds = params.get("by", "commit"), find_testbeds(project, params)
    if by != "commit" and "base" not in params:
        raise InputError(f"name the {by} to compare with", "base")
    if by != "date" and "branch" in params:
        raise InputError("only dates are compared on a branch", "branch")
    if by == "driver":
        return _of_drivers(testbeds, params["base"], params["head"], likeness)
    if by == "commit":
        return _paired(*_of_commits(project, params, testbeds), likeness)
    found = _paired(*_of_dates(project, params, testbeds), likeness)
    pairs = [Pair(_newest_night_first(one.base), _newest_night_first(one.head)) for one in found.pairs]
    return replace(found, pairs=pairs)


def _of_drivers(testbeds: QuerySet[Testbed], base: str, head: str, likeness: Likeness) -> Sides:
    if base == head:
        raise InputError("choose two different versions", "base")
    pairs = drivers.driver_pairs(testbeds, base, head, likeness)
    ran = drivers.runs_by_version([one.id for one in testbeds], [base, head])
    lacking = {run.testbed: "head" for run in ran.get(base, [])} | {
        run.testbed: "base" for run in ran.get(head, [])
    }
    for pair in pairs:
        lacking.pop(pair.base.main[0].testbed, None)
        lacking.pop(pair.head.main[0].testbed, None)
    lacking |= {pair.head.main[0].testbed: "like hardware" for pair in pairs if pair.guessed}
    return Sides(Side(base, []), Side(head, []), [pair for pair in pairs if not pair.guessed], lacking)


def _of_commits(project: Project, params: ReleaseQuery, testbeds: QuerySet[Testbed]) -> tuple[Side, Side]:
    head = hashes.one_named(project, params["head"], "head")
    spellings = params.get("base") or _tag_before(project, head, params["head"]), params["head"]
    commits = hashes.one_named(project, spellings[0], "base"), head
    if commits[0] == head:
        raise InputError(f"{spellings[0]} and {spellings[1]} are the same commit", "base")
    lineages = [Ancestors(project, commit.id) for commit in commits]
    newest = list(map(_newest_position, spellings, commits, lineages))
    reach = min(REACH, abs(moment_of(newest[1]) - moment_of(newest[0])) * _SHARE_OF_THE_WAY)

    def side(spelling: str, commit: Commit, lineage: Ancestors, position: int) -> Side:
        near = lineage.runs().filter(position__gte=position_of(moment_of(position) - reach), off_setup=False)
        runs = {*_newest(near, testbeds), *choosing.runs_of(commit, testbeds)}
        name = spelling if is_tag(spelling, commit) else str(commit)
        return Side(name, newest_first(runs), lambda run: run.commit == commit.id)

    old, new = map(side, spellings, commits, lineages, newest)
    return old, new


def _tag_before(project: Project, head: Commit, spelling: str) -> str:
    """The newest of the earlier tags whose names are most like the head's."""
    chain = ancestry(head.id)
    oldest = Commit.objects.values_list("position", flat=True).get(id=chain[-1])
    earlier = Q(commit__in=bulk.among(chain[1:])) | Q(commit__position__lt=oldest)
    names = tags.newest_first(project).filter(earlier, commit__position__gt=0).values_list("name", flat=True)
    own = _Version.of(spelling if is_tag(spelling, head) else "")

    def likeness(name: str) -> tuple[bool, bool, bool]:
        other = _Version.of(name)
        return other.prefix == own.prefix, other.is_numbered, own.has_suffix or not other.has_suffix

    if not names:
        raise InputError(f"no tag comes before {spelling}, so name what to compare it with", "base")
    return max(names, key=likeness)


class _Version(NamedTuple):
    """What a tag's name says. `release/v2.1-rc1` has the prefix `v`, a number and a suffix."""

    prefix: str | None
    is_numbered: bool
    has_suffix: bool

    @classmethod
    def of(cls, name: str) -> "_Version":
        if parts := _VERSION.fullmatch(name.rpartition("/")[2].casefold()):
            return cls(parts["prefix"], True, bool(parts["suffix"]))
        return cls(name or None, False, False)


def _newest_position(spelling: str, commit: Commit, lineage: Ancestors) -> int:
    if nearest := lineage.nearest_whole:
        return nearest.position
    if not commit.runs.filter(invalid=False).exists():
        raise Run.DoesNotExist(f"neither {spelling} nor any known ancestor of it was measured")
    return commit.position


def _of_dates(project: Project, params: ReleaseQuery, testbeds: QuerySet[Testbed]) -> tuple[Side, Side]:
    start, end = _moment(params["base"], "base"), _moment(params["head"], "head")
    if start >= end:
        raise InputError("the base must be earlier than the head", "base")
    name = params.get("branch", project.default_branch)
    if not (branch := project.branches.filter(name=name).first()):
        raise Run.DoesNotExist(f"nothing was measured on the branch {name}")
    measured = trend.Trend.of(branch).runs()

    def side(spelling: str, moment: datetime, runs: QuerySet[Run], when: str) -> Side:
        runs = runs.filter(started_at__lte=moment)
        whole = runs.filter(partial=False).order_by("-started_at").values_list("started_at", flat=True)
        if not (latest := whole.first()):
            raise Run.DoesNotExist(f"nothing was measured {when}")
        near = _newest(runs.filter(started_at__gte=latest - REACH), testbeds)
        return Side(spelling, near, lambda run: moment - run.started_at <= _UP_TO_DATE)

    base, head = params["base"], params["head"]
    old = side(base, start, measured, f"by {base}")
    return old, side(head, end, measured.filter(started_at__gt=start), f"between {base} and {head}")


def _moment(text: str, field: str) -> datetime:
    """A time, or the end of a day. Without a zone it is in UTC."""
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), time.max, UTC)
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InputError("expected a date such as 2026-03-09, or 2026-03-09T01:30:00Z", field) from None


def _newest(runs: QuerySet[Run], testbeds: QuerySet[Testbed]) -> list[RunRef]:
    return refs(runs.filter(testbed__in=testbeds.values("id")).order_by(*trend.NEWEST_FIRST)[:_MOST_RUNS])


def _paired(base: Side, head: Side, likeness: Likeness) -> Sides:
    likeness.read([*base.runs, *head.runs])
    in_base, in_head = _by_testbed(base.runs), _by_testbed(head.runs)
    pairs, lacking = [], {}
    for testbed in sorted(in_base.keys() | in_head.keys()):
        old, new = in_base.get(testbed, []), in_head.get(testbed, [])
        if not (old and new):
            if any(run.on_trend for run in old + new):
                lacking[testbed] = "head" if old else "base"
        elif set(_by_commit(old)[0]) & set(_by_commit(new)[0]):
            lacking[testbed] = "base" if head.is_exact(new[0]) else "head"
        elif own := _on_like_hardware(old, new, likeness):
            pairs += own
        else:
            lacking[testbed] = "like hardware"
    return Sides(base, head, pairs, lacking)


def _by_testbed(runs: list[RunRef]) -> dict[int, list[RunRef]]:
    """The runs of each testbed that has more than reruns of a few benchmarks."""
    found = defaultdict(list)
    for run in runs:
        found[run.testbed].append(run)
    return {testbed: own for testbed, own in found.items() if not all(run.partial for run in own)}


def _by_commit(runs: list[RunRef]) -> list[list[RunRef]]:
    """The runs of each commit that was measured whole. Experiments count only where there is nothing else."""
    groups = (list(same) for _, same in groupby(runs, lambda run: run.commit or -run.id))
    return [choosing.without_experiments(own) for own in groups if not all(run.partial for run in own)]


def _on_like_hardware(old: list[RunRef], new: list[RunRef], likeness: Likeness) -> list[Pair]:
    """A pair for each model of hardware that measured both sides, which is one unless this is a pool."""
    pairs = []
    seen: list[RunRef] = []
    for model in (run for group in _by_commit(new) for run in group if not run.partial):
        if any(likeness.same_hardware(model, other) for other in seen):
            continue
        seen.append(model)
        bases, heads = (
            _by_commit([run for run in side if likeness.same_hardware(run, model)]) for side in (old, new)
        )
        if bases:
            # Only the base looks further back for a series. In the head, that would hide a dropped one.
            nearest, *further = (choosing.on_setup_of(model, runs, likeness) for runs in bases)
            groups = nearest.groups + [group for one in further for group in one.groups]
            pairs.append(Pair(replace(nearest, groups=groups), _head(model, heads, likeness)))
    return pairs


def _head(model: RunRef, commits: list[list[RunRef]], likeness: Likeness) -> Selection:
    """The runs of the newest commit, or else one night's runs without a commit, which may be one a suite."""
    if model.commit is not None:
        return choosing.on_setup_of(model, commits[0], likeness)
    runs = [run for group in commits for run in group if run.commit is None]
    return Selection.of(*([run] for run in runs if model.started_at - run.started_at <= _ONE_NIGHT))


def _newest_night_first(side: Selection) -> Selection:
    """Prefers each commit's newest runs, since one that is measured for days shows the machine's changes."""
    groups = []
    for group in side.groups:
        since = max(run.started_at for run in group) - _ONE_NIGHT
        groups += [
            [run for run in group if run.started_at > since],
            [run for run in group if run.started_at <= since],
        ]
    return Selection.of(*groups)
