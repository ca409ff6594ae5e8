import itertools
from types import SimpleNamespace

import pytest

from tests.support import receivers, services
from tests.support.deployment import Deployment
from tests.support.documents import history, step
from tests.support.site import settle

_numbers = itertools.count()


@pytest.fixture(scope="session")
def deployment():
    """One for all tests, each of which leaves it healthy."""
    proxy, mail = services.free_port(), services.free_port()
    settings = {
        "BENCHSITE_BASE_URL": f"https://localhost:{proxy}",
        "BENCHSITE_EMAIL_URL": f"smtp://127.0.0.1:{mail}",
        "BENCHSITE_LEASE_SECONDS": "6",
        "BENCHSITE_RETRY_SECONDS": "2",
        "BENCHSITE_METRICS_TOKEN": "for-prometheus-alone",
    }
    with services.scratch_folder() as folder, Deployment(folder, **settings) as running:
        running.proxy_port, running.mail_port = proxy, mail
        yield running


@pytest.fixture
def team(deployment):
    """A project with a Slack channel, and 24 `runs` to upload, in which three benchmarks step at 20."""
    with receivers.webhook_server() as slack, deployment.project(slug := f"team-{next(_numbers)}") as api:
        api.post("channels/", json={"kind": "slack", "url": slack.url})
        runs = history(24, step(20), names=("copy", "fill", "launch"))

        def upload(documents=runs):
            return [api.post("runs/", json=document).status_code for document in documents]

        def has_everything_once_within_a_minute(changes=3):
            settle(api, 60)
            points = api.get("points/").json()["results"]
            sent = [(run["id"], one["benchmark"], one["value"]) for run in runs for one in run["results"]]
            assert sorted((one["run"], one["benchmark"], one["value"]) for one in points) == sorted(sent)
            (alert,) = api.get("alerts/").json()["results"]
            assert (alert["first_bad"]["run"], alert["change_count"]) == (runs[20]["id"], changes)
            assert len(slack.messages) == 1

        yield SimpleNamespace(
            slug=slug,
            api=api,
            slack=slack,
            runs=runs,
            upload=upload,
            ends_well=has_everything_once_within_a_minute,
        )
