import gc
from contextlib import nullcontext

import pytest
from django.conf import settings as django_settings

from tests.support import receivers, services


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Adds the marks that the Makefile selects by."""
    sampled = set()
    for item in items:
        if "db" in item.fixturenames:
            item.add_marker(pytest.mark.django_db)
        if item.get_closest_marker("sampled"):
            if item.function in sampled:
                item.add_marker(pytest.mark.extended)
            sampled.add(item.function)


def pytest_collection_finish():
    """Spares the garbage collector all the code that has been imported."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """pytest-django asks for this before it creates the test database."""
    on_postgresql = django_settings.ON_POSTGRESQL
    with services.PostgreSQL(django_settings.POSTGRESQL_FOLDER) if on_postgresql else nullcontext():
        yield


@pytest.fixture
def lab(db):
    from tests.support.lab import Lab

    return Lab()


@pytest.fixture
def hook(settings):
    settings.ALLOW_PRIVATE_WEBHOOKS = True
    with receivers.webhook_server() as server:
        yield server


@pytest.fixture
def slack(lab, hook, monkeypatch):
    """The messages that a Slack channel of the lab has accepted."""
    monkeypatch.setattr("benchsite.notifications.channels.slack.Slack.spacing", 0)
    lab.ok("POST", "channels/", {"kind": "slack", "url": hook.url})
    return hook.messages


@pytest.fixture
def smtp(settings):
    with receivers.mail_server() as server:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_CONFIGURED, settings.EMAIL_HOST, settings.EMAIL_PORT = True, "127.0.0.1", server.port
        yield server
