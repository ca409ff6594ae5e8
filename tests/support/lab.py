"""One project, driven through its API in this process. Only the broker is left out."""

import json
from unittest import mock

from django.test import Client

from benchsite import runs
from benchsite.notifications.outbox import sending
from benchsite.projects import tokens
from benchsite.projects.models import Project
from benchsite.results.ingest.runs import ingest
from benchsite.scheduling import senders, tasks
from tests.support.documents import sha


class Lab:
    def __init__(self, slug="lab", **fields):
        self.project = Project.objects.create(slug=slug, name=slug, **fields)
        self.root = f"/api/v1/projects/{slug}/"
        self.token = tokens.issue(self.project, "admin", "tests")[1]
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"})

    def call(self, method, route, body=None, **headers):
        data = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body)
        address = route if route.startswith("http") else self.root + route
        return self.client.generic(method, address, data, "application/json", headers=headers)

    def ok(self, method, route, body=None):
        reply = self.call(method, route, body)
        assert reply.status_code < 300, reply.content
        return reply.json() if reply.content else None

    def get(self, route):
        return self.ok("GET", route)

    def all(self, route):
        rows = []
        while route:
            page = self.get(route)
            rows, route = rows + page["results"], page["next"]
        return rows

    def store(self, documents):
        """Without the request around each, which would add minutes to the tests."""
        project = Project.objects.get(id=self.project.id)
        for document in documents:
            ingest(
                project, runs.decode_run(document if isinstance(document, bytes) else runs.encode(document))
            )

    def upload(self, documents):
        self.store(documents)
        self.settle()

    def upload_live(self, documents):
        """Each run is analysed before the next arrives."""
        for document in documents:
            self.upload([document])

    def settle(self):
        """Runs the worker's task. It sends in this thread, as no other sees the test's transaction."""
        with mock.patch.object(senders, "start", lambda channel: sending.send_pending(channel.id)):
            tasks.advance(self.project.id)

    def alerts(self, kind="regression"):
        return [self.get(f"alerts/{alert['id']}/") for alert in self.all(f"alerts/?kind={kind}")]

    def only_alert(self, kind="regression"):
        alerts = self.alerts(kind)
        assert len(alerts) == 1, [(alert["state"], alert["first_bad"], alert["title"]) for alert in alerts]
        return alerts[0]

    def series(self, benchmark="launch"):
        (series,) = self.all(f"series/?benchmark={benchmark}")
        return series

    def points(self, benchmark="launch", query=""):
        return self.get(f"series/{self.series(benchmark)['id']}/points/{query}")["results"]


def blames(alert, good, bad):
    return (alert["last_good"]["commit"], alert["first_bad"]["commit"]) == (sha(good), sha(bad))
