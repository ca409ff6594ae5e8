"""Working off a project's analysis marks. Safe to interrupt, to repeat, and to start twice at once."""

import logging
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, Max, Min
from django.utils import timezone

from benchsite.projects.models import Project
from benchsite.regressions import quarantine, summaries
from benchsite.regressions.alerts import regroup, store
from benchsite.regressions.alerts.regroup import Span
from benchsite.regressions.detection import changes, interleaving
from benchsite.regressions.detection import window as windows
from benchsite.regressions.detection.reconcile import reconcile
from benchsite.regressions.rules import Rules
from benchsite.results import trend as trends
from benchsite.results.models import AnalysisMark, Run, Testbed
from benchsite.results.pending import mark_for_analysis
from benchsite.storage import bulk, leases

log = logging.getLogger(__name__)

RETRY_AFTER_ERROR = timedelta(seconds=30)
# A new run is evidence about alerts within this many runs of it.
_NEIGHBOURHOOD = 10

_UPLOADS = 5
_QUIET = timedelta(seconds=1)
_LONGEST_DELAY = timedelta(seconds=20)
_POLL_SECONDS = 0.25


@dataclass
class _Progress:
    measured: list[Span] = field(default_factory=list)
    done_marks: list[int] = field(default_factory=list)


def analyse(project_id: int, patient: bool = False) -> None:
    """Returns at once if another process is at it: that one will see the new marks before it stops.

    If `patient`, it first lets a burst of uploads finish.
    """
    due = AnalysisMark.objects.filter(project=project_id)
    while due.filter(due_at__lte=timezone.now()).exists():
        with leases.claim(_lease(project_id)) as claim:
            if claim is None:
                return
            if patient:
                wait_out(project_id)
            try:
                _analyse_due_marks(Project.objects.get(id=project_id), claim)
            except Exception:
                # Whatever goes wrong after an interruption comes of reading rows that were being moved.
                if claim.renew():
                    raise
                log.info("the analysis of project %s was interrupted, and starts again", project_id)


def interrupt(project: Project) -> None:
    """Call first in a transaction that moves what the analysis reads, and before `project.lock()`.

    A running analysis saves nothing more and starts again afterwards. It takes its locks in the same order.
    """
    leases.revoke(_lease(project.id))


def _lease(project_id: int) -> str:
    return f"analysis:{project_id}"


def _analyse_due_marks(project: Project, claim: leases.Claim) -> None:
    marks_of_run = defaultdict(list)
    for mark_id, run_id in project.analysis_marks.filter(due_at__lte=timezone.now()).values_list("id", "run"):
        marks_of_run[run_id].append(mark_id)
    lines = defaultdict(list)
    for run in Run.objects.filter(id__in=bulk.among(marks_of_run)).only(
        "testbed", "branch", *trends.OLDEST_FIRST
    ):
        lines[run.testbed_id, run.branch_id].append(run)

    rules, progress = Rules(project), _Progress()
    for (testbed_id, branch_id), marked in lines.items():
        mark_ids = [mark_id for run in marked for mark_id in marks_of_run[run.id]]
        try:
            trend = trends.Trend.of(project.branches.get(id=branch_id))
            testbed = project.testbeds.select_related("device__machine").get(id=testbed_id)
            _analyse_line(testbed, trend, marked, rules, claim, progress)
        except leases.LeaseLostError:
            raise
        except Exception:
            with claim.atomic():
                postponed = AnalysisMark.objects.filter(id__in=bulk.among(mark_ids))
                postponed.update(due_at=timezone.now() + RETRY_AFTER_ERROR)
            log.exception("analysis of testbed %s failed and will be retried; the others go on", testbed_id)
        else:
            progress.done_marks += mark_ids

    plan = regroup.plan(project, progress.measured)
    with claim.atomic():
        project.lock()
        if regroup.outdated(project, plan):
            plan = regroup.plan(project, progress.measured)
        store.apply(project, plan)
        AnalysisMark.objects.filter(id__in=bulk.among(progress.done_marks)).delete()


def _analyse_line(
    testbed: Testbed,
    trend: trends.Trend,
    marked: list[Run],
    rules: Rules,
    claim: leases.Claim,
    progress: _Progress,
) -> None:
    earliest = min(run.position for run in marked)
    while marked:
        window = windows.load(testbed, trend, marked)
        try:
            _settle(window, rules, claim)
        except quarantine.NO_FAULT_OF_A_SERIES:
            raise
        except Exception:
            omitted = quarantine.culprits(window, lambda part: _settle(part, rules, claim, rehearsal=True))
            _settle(window, rules, claim, omitted)
        _note(progress, window, [run for run in marked if run.id in window.core])
        marked = [run for run in marked if run.id not in window.core]
    if trend.branch.name == testbed.project.default_branch:
        _mark_heirs(testbed, trend, earliest)


def _settle(
    window: windows.Window,
    rules: Rules,
    claim: leases.Claim,
    omitted: Collection[int] = (),
    rehearsal: bool = False,
) -> None:
    window = replace(window, tracks=[track for track in window.tracks if track.series.id not in omitted])
    untangled, alternating = interleaving.untangle(window)
    readings = changes.read(window, untangled, rules)
    edits, drawn = reconcile(window, readings), summaries.draw(window, readings)
    with claim.atomic():
        if edits.updated:
            # Triage and the lab write changes under this lock, and in another order of rows.
            window.testbed.project.lock()
        edits.save()
        if drawn:
            drawn.save()
        _save_standing(window, alternating)
        quarantine.record(window.core, omitted)
        transaction.set_rollback(rehearsal)


def _save_standing(window: windows.Window, alternating: list[str]) -> None:
    own = [run for run in window.runs if run.branch_id == window.trend.branch.id]
    for off_setup in (True, False):
        ids = bulk.among(run.id for run in own if run.off_setup == off_setup)
        Run.objects.filter(id__in=ids, off_setup=not off_setup).update(off_setup=off_setup)
    if window.at_head and window.trend.fork is None and alternating != window.testbed.alternating_versions:
        Testbed.objects.filter(id=window.testbed.id).update(alternating_versions=alternating)


def _note(progress: _Progress, window: windows.Window, settled: list[Run]) -> None:
    positions = sorted(run.position for run in {*window.runs, *settled})
    first = positions.index(min(run.position for run in settled))
    last = positions.index(max(run.position for run in settled))
    nearby = positions[max(0, first - _NEIGHBOURHOOD) : last + _NEIGHBOURHOOD]
    progress.measured.append(Span(nearby[0], nearby[-1]))


def _mark_heirs(testbed: Testbed, trend: trends.Trend, earliest: int) -> None:
    """Branches that began after a changed part of the default branch may have inherited it."""
    later = (
        trends.analysable_runs().filter(testbed=testbed, position__gte=earliest).exclude(branch=trend.branch)
    )
    for branch in testbed.project.branches.filter(id__in=later.values("branch")):
        first = later.filter(branch=branch).order_by(*trends.OLDEST_FIRST).values("id")[:1]
        mark_for_analysis(Run.objects.filter(id__in=first))


def under_way(project_id: int) -> bool:
    """One request marks all its runs at one moment, so distinct moments count uploads."""
    now = timezone.now()
    marks = AnalysisMark.objects.filter(project=project_id, due_at__lte=now).aggregate(
        uploads=Count("due_at", distinct=True), oldest=Min("due_at"), newest=Max("due_at")
    )
    return bool(
        marks["uploads"] >= _UPLOADS
        and now - marks["newest"] < _QUIET
        and now - marks["oldest"] < _LONGEST_DELAY
    )


def wait_out(project_id: int) -> None:
    """Analysing the same history again and again would take the CPU from the uploads."""
    while under_way(project_id):
        time.sleep(_POLL_SECONDS)
