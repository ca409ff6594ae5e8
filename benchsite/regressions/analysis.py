"""The entry point of analysis. It is safe to interrupt, to repeat, and to start twice at once.

It loads a window of each testbed, detects changes, reconciles them with the stored ones, and regroups alerts.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import timedelta

from django.conf import settings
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
from benchsite.results.models import PendingAnalysis, Run, Testbed
from benchsite.results.pending import request_analysis
from benchsite.storage import bulk, leases

log = logging.getLogger(__name__)

# A new run is evidence about alerts within this many runs of it.
_NEIGHBOURHOOD = 10

# This many uploads in a row are a burst, such as an import, which is analysed once it pauses.
_UPLOADS = 5
_LONGEST_DELAY = timedelta(seconds=20)
_POLL_SECONDS = 0.25


@dataclass
class _Progress:
    measured: list[Span] = field(default_factory=list)
    done_ids: list[int] = field(default_factory=list)


def analyse(project_id: int) -> None:
    """Does the project's pending analyses, after letting a burst of uploads finish.

    It returns at once if another process is analysing the project, as that one will see the new work.
    """
    due = PendingAnalysis.objects.filter(project=project_id)
    while due.filter(due_at__lte=timezone.now()).exists():
        with leases.claim(_lease(project_id)) as claim:
            if claim is None:
                return
            _wait_out_burst(project_id)
            try:
                _analyse_pending(Project.objects.get(id=project_id), claim)
            except Exception:
                # Whatever goes wrong after an interruption comes of reading rows that were being moved.
                if claim.renew():
                    raise
                log.info("the analysis of project %s was interrupted, and starts again", project_id)


def interrupt(project: Project) -> None:
    """Stops a running analysis. Call it before `project.lock()` when moving rows that the analysis reads.

    A running analysis saves nothing more and starts again afterwards. It takes its locks in the same order.
    """
    leases.revoke(_lease(project.id))


def _lease(project_id: int) -> str:
    return f"analysis:{project_id}"


def _analyse_pending(project: Project, claim: leases.Claim) -> None:
    pending_of_run = defaultdict(list)
    for pending_id, run_id in project.pending_analyses.filter(due_at__lte=timezone.now()).values_list(
        "id", "run"
    ):
        pending_of_run[run_id].append(pending_id)
    by_trend = defaultdict(list)
    for run in Run.objects.filter(id__in=bulk.among(pending_of_run)).only(
        "testbed", "branch", *trends.OLDEST_FIRST
    ):
        by_trend[run.testbed_id, run.branch_id].append(run)

    rules, progress = Rules(project), _Progress()
    for (testbed_id, branch_id), requested in by_trend.items():
        pending_ids = [pending_id for run in requested for pending_id in pending_of_run[run.id]]
        try:
            trend = trends.Trend.of(project.branches.get(id=branch_id))
            testbed = project.testbeds.select_related("device__machine").get(id=testbed_id)
            _analyse_trend(testbed, trend, requested, rules, claim, progress)
        except leases.LeaseLostError:
            raise
        except Exception:
            with claim.atomic():
                postponed = PendingAnalysis.objects.filter(id__in=bulk.among(pending_ids))
                postponed.update(due_at=timezone.now() + timedelta(seconds=settings.RETRY_SECONDS))
            log.exception("analysis of testbed %s failed and will be retried; the others go on", testbed_id)
        else:
            progress.done_ids += pending_ids

    plan = regroup.plan(project, progress.measured)
    with claim.atomic():
        project.lock()
        if regroup.outdated(project, plan):
            plan = regroup.plan(project, progress.measured)
        store.apply(project, plan)
        PendingAnalysis.objects.filter(id__in=bulk.among(progress.done_ids)).delete()


def _analyse_trend(
    testbed: Testbed,
    trend: trends.Trend,
    requested: list[Run],
    rules: Rules,
    claim: leases.Claim,
    progress: _Progress,
) -> None:
    earliest = min(run.position for run in requested)
    while requested:
        window = windows.load(testbed, trend, requested)
        try:
            _analyse_window(window, rules, claim)
        except quarantine.INFRASTRUCTURE_ERRORS:
            raise
        except Exception:
            quarantined = quarantine.failing_series(
                window, lambda part: _analyse_window(part, rules, claim, dry_run=True)
            )
            _analyse_window(window, rules, claim, quarantined)
        _record_span(progress, window, [run for run in requested if run.id in window.core])
        requested = [run for run in requested if run.id not in window.core]
    if trend.branch.name == testbed.project.default_branch:
        _request_later_branches(testbed, trend, earliest)


def _analyse_window(
    window: windows.Window,
    rules: Rules,
    claim: leases.Claim,
    quarantined: Collection[int] = (),
    dry_run: bool = False,
) -> None:
    window = replace(
        window, histories=[history for history in window.histories if history.series.id not in quarantined]
    )
    subsets, alternating = interleaving.separate(window)
    detections = changes.detect(window, subsets, rules)
    edits, figures = reconcile(window, detections), summaries.summarise(window, detections)
    with claim.atomic():
        if edits.updated:
            # Triage and the lab write changes under this lock, and in another order of rows.
            window.testbed.project.lock()
        edits.save()
        if figures:
            figures.save()
        _save_setup_flags(window, alternating)
        quarantine.record(window.core, quarantined)
        transaction.set_rollback(dry_run)


def _save_setup_flags(window: windows.Window, alternating: list[str]) -> None:
    own = [run for run in window.runs if run.branch_id == window.trend.branch.id]
    for off_setup in (True, False):
        ids = bulk.among(run.id for run in own if run.off_setup == off_setup)
        Run.objects.filter(id__in=ids, off_setup=not off_setup).update(off_setup=off_setup)
    if window.at_head and window.trend.fork is None and alternating != window.testbed.alternating_versions:
        Testbed.objects.filter(id=window.testbed.id).update(alternating_versions=alternating)


def _record_span(progress: _Progress, window: windows.Window, settled: list[Run]) -> None:
    positions = sorted(run.position for run in {*window.runs, *settled})
    first = positions.index(min(run.position for run in settled))
    last = positions.index(max(run.position for run in settled))
    nearby = positions[max(0, first - _NEIGHBOURHOOD) : last + _NEIGHBOURHOOD]
    progress.measured.append(Span(nearby[0], nearby[-1]))


def _request_later_branches(testbed: Testbed, trend: trends.Trend, earliest: int) -> None:
    """Requests analysis of the branches that may have inherited a changed part of the default one."""
    later = (
        trends.analysable_runs().filter(testbed=testbed, position__gte=earliest).exclude(branch=trend.branch)
    )
    for branch in testbed.project.branches.filter(id__in=later.values("branch")):
        first = later.filter(branch=branch).order_by(*trends.OLDEST_FIRST).values("id")[:1]
        request_analysis(Run.objects.filter(id__in=first))


def burst_under_way(project_id: int) -> bool:
    """Whether uploads keep coming. One request's runs share a moment, so moments count uploads."""
    now = timezone.now()
    pending = PendingAnalysis.objects.filter(project=project_id, due_at__lte=now).aggregate(
        uploads=Count("due_at", distinct=True), oldest=Min("due_at"), newest=Max("due_at")
    )
    return bool(
        pending["uploads"] >= _UPLOADS
        and now - pending["newest"] < timedelta(seconds=settings.BURST_PAUSE_SECONDS)
        and now - pending["oldest"] < _LONGEST_DELAY
    )


def _wait_out_burst(project_id: int) -> None:
    """Waits, since analysing the same history again and again would take the CPU from the uploads."""
    while burst_under_way(project_id):
        time.sleep(_POLL_SECONDS)
