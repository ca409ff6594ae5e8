"""The order of commits: first-parent ancestry where known, else commit time, else run time.

A position is a time in microseconds, raised where needed to lie after the parent's. One number thus
orders linked commits, unlinked commits and runs with no commit, whatever order they arrived in.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from benchsite.results.models import Commit
from benchsite.runs import DocumentError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def position_of(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def moment_of(position: int) -> datetime:
    return _EPOCH + timedelta(microseconds=position)


def positions(commits: Collection[Commit]) -> dict[int, int]:
    """The position of each commit by its id. The parents of all must be among them."""
    lineage = _parents_first(commits)
    moments = _known_moments(lineage)
    placed: dict[int, int] = {}
    for commit in lineage:
        after_parent = placed[commit.parent_id] + 1 if commit.parent_id else 0
        placed[commit.id] = max(moments.get(commit.id, 0), after_parent)
    return placed


def _parents_first(commits: Collection[Commit]) -> list[Commit]:
    children: dict[int | None, list[Commit]] = defaultdict(list)
    for commit in commits:
        children[commit.parent_id].append(commit)
    lineage = children.pop(None, [])
    for commit in lineage:
        lineage.extend(children.pop(commit.id, []))
    if children:
        looped = next(iter(children.values()))[0]
        raise DocumentError(f"the parents of commit {looped.hash} go round in a circle", "parent")
    return lineage


def _known_moments(lineage: list[Commit]) -> dict[int, int]:
    """Commit time where known, else the first moment by which the commit must have existed."""
    moments: dict[int, int] = {}
    for commit in reversed(lineage):
        if commit.time:
            moments[commit.id] = position_of(commit.time)
        elif commit.first_run_at:
            first_run = position_of(commit.first_run_at)
            moments[commit.id] = min(first_run, moments.get(commit.id, first_run))
        if commit.parent_id and commit.id in moments:
            just_before = moments[commit.id] - 1
            moments[commit.parent_id] = min(just_before, moments.get(commit.parent_id, just_before))
    return moments
