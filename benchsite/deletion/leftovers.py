"""Removing what runs share, such as logs and commits, once no run has it any more."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.db.models import Q, QuerySet

from benchsite.deletion import cascade
from benchsite.deletion.extent import Extent
from benchsite.projects.models import Project
from benchsite.results import code
from benchsite.results.ingest.texts import FIELDS
from benchsite.results.models import Commit, Device, Result, Run, Series, Setup, Text
from benchsite.storage import bulk

# Most texts of a run recur in the newest others, which spares a search of all results.
_NEWEST_RUNS = 20


@contextmanager
def removed(extent: Extent) -> Iterator[None]:
    """For a block that deletes the extent."""
    project, runs = extent.project, extent.stored_runs()
    results = Result.objects.filter(run__in=runs)
    texts = _texts_of(results)
    kernels = code.read(results.exclude(kernels=None).values_list("kernels", flat=True).distinct())
    setups, branches, devices = (_keys(runs, key) for key in ("setup", "branch", "testbed__device"))
    commits = _keys(runs, "commit") | _keys(runs, "pull_request_base")
    benchmarks = set(
        Series.objects.filter(id__in=bulk.among(extent.series)).values_list("benchmark", flat=True)
    )
    yield
    _remove_notices(project, benchmarks)
    unused = _unused_texts(project, texts)
    if hashes := {kernel.code for text_id in unused for kernel in kernels.get(text_id, ())}:
        cascade.delete(
            project.listings.filter(code__in=bulk.among(hashes - code.hashes_in(project.runs.all())))
        )
    bulk.delete(Text, unused)
    cascade.delete(cascade.unreferenced(Setup.objects.filter(id__in=bulk.among(setups))))
    cascade.delete(
        project.branches.filter(id__in=bulk.among(branches), runs=None).exclude(name=project.default_branch)
    )
    remove_commits(project, commits)
    for device in Device.objects.filter(id__in=devices):
        _describe_by_newest_run(device)


def _remove_notices(project: Project, benchmarks: set[str]) -> None:
    """Deletes the notices that begin with one of these benchmarks, if no series has it any more."""
    left = Series.objects.filter(testbed__project=project, benchmark__in=bulk.among(benchmarks))
    gone = tuple(f"{name} " for name in benchmarks - set(left.values_list("benchmark", flat=True)))
    project.suite_notices.filter(
        id__in=bulk.among(one.id for one in project.suite_notices.all() if one.text.startswith(gone))
    ).delete()


def _keys(runs: QuerySet[Run], key: str) -> set[int]:
    return set(runs.values_list(key, flat=True).distinct()) - {None}


def _texts_of(results: QuerySet[Result]) -> set[int]:
    return {
        text_id for row in results.values_list(*FIELDS).distinct().iterator() for text_id in row if text_id
    }


def _unused_texts(project: Project, ids: set[int]) -> set[int]:
    newest = list(project.runs.order_by("-started_at").values_list("id", flat=True)[:_NEWEST_RUNS])
    for searched in (Result.objects.filter(run__in=newest), Result.objects.filter(run__project=project)):
        has_one = Q(*((f"{name}__in", bulk.among(ids)) for name in FIELDS), _connector=Q.OR)
        ids = ids - _texts_of(searched.filter(has_one))
    return ids


def remove_commits(project: Project, ids: Collection[int]) -> None:
    """Deletes those of the commits that nothing refers to, and then the ancestors that only runs told of."""
    from_runs = Q(first_run_at__isnull=False) | Q(time=None, subject="")
    candidates = project.commits.filter(Q(id__in=bulk.among(ids)) | from_runs)
    parents = dict(cascade.unreferenced(candidates, besides="parent").values_list("id", "parent"))
    children = Counter(Commit.objects.filter(parent__in=bulk.among(parents)).values_list("parent", flat=True))
    tips = [commit_id for commit_id in ids if commit_id in parents and not children[commit_id]]
    for commit_id in tips:
        children[parent_id := parents[commit_id]] -= 1
        if parent_id in parents and not children[parent_id]:
            tips.append(parent_id)
    bulk.delete(Commit, tips)


def _describe_by_newest_run(device: Device) -> None:
    """Runs keep no properties of their own, so those of another model wait for the next upload."""
    runs = Run.objects.filter(testbed__device=device).order_by("-started_at")
    named = runs.exclude(setup__model="").values_list("setup__model", flat=True)
    if (model := (named.first() or "").strip()) != device.model:
        device.model, device.properties = model, {}
    device.last_run_at = runs.values_list("started_at", flat=True)[0]
    device.save()
