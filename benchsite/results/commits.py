"""Keeping the commit graph and its order as runs and branch heads arrive."""

from django.db import connection, transaction
from django.db.models import OuterRef, Subquery

from benchsite import runs
from benchsite.projects.models import Project
from benchsite.results import hashes, ordering
from benchsite.results.marks import mark_for_analysis
from benchsite.results.models import Branch, Commit, Run
from benchsite.storage import bulk

_FACTS = ["parent", "time", "first_run_at", "subject", "position"]
ANCESTRY_DEPTH = 10_000


def record_run_commits(project: Project, document: runs.RunDocument) -> tuple[Commit | None, Commit | None]:
    """The run's commit and its pull request's base. A run adds to what is known and overrules nothing."""
    told = document.commit
    base = document.pull_request.base if document.pull_request else None
    spellings = [told.hash, told.parent, base] if told else [base]
    known, new = hashes.resolve(project, filter(None, spellings))
    if told is None:
        return None, known.get(base or "")

    commit, parent = known[told.hash], known.get(told.parent or "")
    before = _ordering_facts(commit)
    commit.parent_id = commit.parent_id or (parent.id if parent else None)
    commit.time = commit.time or told.time
    commit.subject = commit.subject or told.subject
    commit.first_run_at = min(commit.first_run_at or document.started_at, document.started_at)
    settled = _ordering_facts(commit) == before or (commit.id in new and _place_leaf(commit, parent, new))
    commit.save(update_fields=_FACTS)
    if not settled:
        commit.position = _reorder(project)[commit.id].position
    return commit, known.get(base or "")


def _ordering_facts(commit: Commit) -> tuple[object, ...]:
    return commit.parent_id, commit.time, commit.time or commit.first_run_at


def _place_leaf(commit: Commit, parent: Commit | None, new: set[int]) -> bool:
    """The usual upload adds a commit at the tip and moves no other, so it need not read the graph."""
    moment = commit.time or commit.first_run_at
    assert moment
    commit.position = ordering.position_of(moment)
    if parent is None:
        return True
    if parent is commit or (not parent.time and parent.position >= commit.position):
        return False
    if parent.id in new:
        Commit.objects.filter(id=parent.id).update(position=commit.position - 1)
    commit.position = max(commit.position, parent.position + 1)
    return True


def _reorder(project: Project) -> dict[int, Commit]:
    graph = Commit.objects.filter(project=project).defer("stem", "subject").in_bulk()
    moved = []
    for commit_id, position in ordering.positions(graph.values()).items():
        if graph[commit_id].position != position:
            graph[commit_id].position = position
            moved.append(graph[commit_id])
    bulk.update(Commit, ["position"], moved)
    moved_runs = Run.objects.filter(commit__in=bulk.among(commit.id for commit in moved))
    moved_runs.update(position=Subquery(Commit.objects.filter(id=OuterRef("commit")).values("position")))
    mark_for_analysis(moved_runs)
    return graph


@transaction.atomic
def record_branch(project: Project, document: runs.BranchDocument) -> Branch:
    """Take the branch as it stands. This overrules what runs have said about the same commits."""
    project.lock()
    spellings = [name for told in document.commits for name in (told.hash, told.parent) if name]
    known, new = hashes.resolve(project, [document.head, *spellings])
    head = known[document.head]
    if head.id in new and all(known[told.hash] is not head for told in document.commits):
        raise runs.DocumentError(f"{document.head} is neither among `commits` nor known already", "head")

    changed = []
    for told in document.commits:
        commit = known[told.hash]
        before = commit.parent_id, commit.time, commit.subject
        commit.parent_id = known[told.parent].id if told.parent else commit.parent_id
        commit.time = told.time or commit.time
        commit.subject = told.subject or commit.subject
        if (commit.parent_id, commit.time, commit.subject) != before:
            changed.append(commit)
    bulk.update(Commit, _FACTS, changed)

    branch, _ = project.branches.get_or_create(name=document.branch)
    graph = _reorder(project)
    _mark_if_fork_may_have_moved(branch, [graph[commit.id] for commit in changed])
    old_news = (
        head.id in _chain(branch.head_id, graph)[1:] or branch.dropped_commits.filter(id=head.id).exists()
    )
    if not (document.may_lag and old_news):
        _drop_force_pushed(branch, graph[head.id], graph, document.may_lag or branch.head_id == head.id)
        branch.head = head
        branch.save(update_fields=["head"])
    return branch


def _mark_if_fork_may_have_moved(branch: Branch, changed: list[Commit]) -> None:
    if not changed or branch.name == branch.project.default_branch:
        return
    oldest = min(commit.position for commit in changed)
    if not branch.runs.filter(pull_request=None, position__lt=oldest).exists():
        mark_for_analysis(branch.runs.all())


def _drop_force_pushed(branch: Branch, head: Commit, graph: dict[int, Commit], spare_newer: bool) -> None:
    """`spare_newer` keeps measured commits that are newer than the head, as pushed since it was read."""
    chain = _chain(head.id, graph)
    measured = set(
        branch.runs.filter(pull_request=None).exclude(commit=None).values_list("commit", flat=True)
    )
    if spare_newer:
        measured = {commit_id for commit_id in measured if graph[commit_id].position < head.position}
    # Commits from before the known ancestry begins cannot be judged, so they stay.
    oldest = graph[chain[-1]].position
    dropped = {one for one in measured.union(_chain(branch.head_id, graph)) if graph[one].position > oldest}
    dropped = dropped.union(branch.dropped_commits.values_list("id", flat=True)).difference(chain)
    branch.dropped_commits.set(dropped)

    leaving = branch.runs.filter(dropped=False, commit__in=bulk.among(dropped))
    returning = branch.runs.filter(dropped=True, commit__in=bulk.among(chain))
    for affected, now_dropped in ((leaving, True), (returning, False)):
        mark_for_analysis(affected)
        affected.update(dropped=now_dropped)


def _chain(commit_id: int | None, graph: dict[int, Commit]) -> list[int]:
    chain = []
    while commit_id:
        chain.append(commit_id)
        commit_id = graph[commit_id].parent_id
    return chain


def ancestry(commit_id: int, depth: int = ANCESTRY_DEPTH) -> list[int]:
    """The ids of a commit and its first parents, nearest first, as far as they are known."""
    with connection.cursor() as cursor:
        cursor.execute(
            """
            WITH RECURSIVE chain (id, parent_id, depth) AS (
                SELECT id, parent_id, 1 FROM results_commit WHERE id = %s
                UNION ALL
                SELECT older.id, older.parent_id, chain.depth + 1
                FROM results_commit older JOIN chain ON older.id = chain.parent_id
                WHERE chain.depth < %s
            )
            SELECT id FROM chain ORDER BY depth
            """,
            [commit_id, depth],
        )
        return [row[0] for row in cursor.fetchall()]


def commits_between(good: Commit | None, bad: Commit | None, most: int = 500) -> list[Commit] | None:
    """The commits after `good` up to `bad`, oldest first. None if no known chain of `most` links them."""
    if good is None or bad is None:
        return None
    if bad.parent_id == good.id:
        return [bad]
    chain = ancestry(bad.id, most + 1)
    if good.id not in chain:
        return None
    return list(Commit.objects.filter(id__in=bulk.among(chain[: chain.index(good.id)])).order_by("position"))
