from datetime import timedelta

import pytest
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import F
from prometheus_client.parser import text_string_to_metric_families

from benchsite.lab.agents import silence
from benchsite.results.models import PendingAnalysis
from benchsite.storage import schema
from tests.support.documents import history, step


@pytest.fixture
def metrics(client, settings):
    settings.METRICS_TOKEN = "for-prometheus-alone"

    def read():
        text = client.get("/metrics", headers={"Authorization": "Bearer for-prometheus-alone"}).text
        samples = (one for family in text_string_to_metric_families(text) for one in family.samples)
        return {
            " ".join([one.name.removeprefix("benchsite_"), *one.labels.values()]): one.value
            for one in samples
        }

    return read


def test_metrics_follow_work_from_the_queue_to_a_failed_message(lab, slack, hook, metrics):
    uploads = metrics().get("upload_seconds_count 201", 0)
    for document in history(24, step(20)):
        lab.ok("POST", "runs/", document)
    PendingAnalysis.objects.update(due_at=F("due_at") - timedelta(hours=1))
    waiting = metrics()
    assert (waiting["queue_length analysis"], waiting["queue_age_seconds analysis"] // 3600) == (24, 1)
    assert (waiting["upload_seconds_count 201"], waiting["failed_notifications"]) == (uploads + 24, 0)
    hook.refusals.append((404, {}))
    lab.settle()
    done = metrics()
    assert (
        done["queue_age_seconds analysis"],
        done["failed_notifications"],
        done["failing_channels"],
    ) == (0, 1, 1)


def test_an_unset_metrics_token_matches_nothing(db, client):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 401


def test_stalled_workers_are_reported_without_turning_uploads_away(db, client):
    assert client.get("/readyz").json() == {"ready": True, "database": "ok", "workers": "stalled"}
    silence.watch()
    assert client.get("/readyz").json()["workers"] == "ok"


def test_a_database_of_a_newer_release_is_neither_ready_nor_touched(db, client):
    MigrationRecorder.Migration.objects.create(app="results", name="0999_future")
    assert client.get("/readyz").status_code == 503
    with pytest.raises(schema.SchemaError, match=r"newer benchsite \(it has results.0999_future\)"):
        schema.migrate()
