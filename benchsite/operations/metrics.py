"""Prometheus metrics. Upload times are this web server's; the rest is the whole site's, from the database."""

import math
import os
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Min, QuerySet
from django.utils import timezone
from prometheus_client import CollectorRegistry, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from benchsite.lab.models import Job, Watch
from benchsite.notifications.models import Channel, Delivery
from benchsite.notifications.outbox import queueing
from benchsite.regressions import quarantine
from benchsite.regressions.models import Quarantine
from benchsite.results.models import PendingAnalysis

UPLOAD_SECONDS = Histogram(
    "benchsite_upload_seconds",
    "Time to answer an upload, by HTTP status.",
    ["status"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30),
    registry=None,
)


def exposition() -> bytes:
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(UPLOAD_SECONDS)
    registry.register(_Backlog())
    return generate_latest(registry)


def seconds_since_sweep() -> float:
    """How long ago beat, the broker and a worker last worked together, to within 15 seconds."""
    swept = Watch.objects.values_list("until", flat=True).first()
    return _age(swept) if swept else math.inf


def _age(moment: datetime | None) -> float:
    return max(0, (timezone.now() - moment).total_seconds()) if moment else 0


class _Backlog(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from self._queues()
        given_up = Delivery.objects.filter(
            state=Delivery.State.FAILED, finished_at__gt=timezone.now() - timedelta(days=1)
        )
        gauges = {
            "failed_notifications": ("Messages given up in the last 24 hours.", given_up.count()),
            "failing_channels": (
                "Channels whose last attempt failed.",
                Channel.objects.exclude(last_error="").count(),
            ),
            "postponed_analyses": (
                "Runs whose analysis failed and waits for a retry.",
                PendingAnalysis.objects.filter(due_at__gt=timezone.now()).count(),
            ),
            "unanalysed_series": (
                "Series left out because analysing them fails.",
                len(quarantine.series_in(Quarantine.objects.all())),
            ),
            "sweep_age_seconds": ("Time since a worker last swept for work.", seconds_since_sweep()),
        }
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"benchsite_{name}", meaning, value)

    def _queues(self) -> tuple[Metric, Metric]:
        queues: dict[str, tuple[QuerySet[Any], str]] = {
            "analysis": (PendingAnalysis.objects.all(), "due_at"),
            "notifications": (queueing.pending(), "created_at"),
            "jobs": (Job.objects.filter(state=Job.State.QUEUED), "created_at"),
        }
        ages = GaugeMetricFamily("benchsite_queue_age_seconds", "Wait of the oldest item.", labels=["queue"])
        lengths = GaugeMetricFamily("benchsite_queue_length", "Items that wait.", labels=["queue"])
        for name, (waiting, since) in queues.items():
            found = waiting.aggregate(oldest=Min(since), length=Count("*"))
            ages.add_metric([name], _age(found["oldest"]))
            lengths.add_metric([name], found["length"])
        return ages, lengths
