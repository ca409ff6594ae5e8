"""The Celery app: `celery -A benchsite.config.celery worker` and `... beat`."""

import os
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from celery import Celery, signals
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "benchsite.config.settings")

SWEEP_SECONDS = 3
TIDY_SECONDS = 600

app = Celery("benchsite", include=["benchsite.scheduling.tasks"])
app.conf.update(
    task_ignore_result=True,
    # A message only gets work done sooner and the sweep makes up for a lost one, so never wait to send it.
    task_publish_retry=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    worker_enable_remote_control=False,
    # With a prefetch limit, a polling transport stalls for seconds after each full batch.
    worker_prefetch_multiplier=0,
    beat_scheduler="celery.beat:Scheduler",
    beat_schedule={
        "sweep": {"task": "benchsite.sweep", "schedule": SWEEP_SECONDS, "options": {"expires": 30}},
        "tidy": {"task": "benchsite.tidy", "schedule": TIDY_SECONDS, "options": {"expires": TIDY_SECONDS}},
    },
)
if settings.REDIS_URL:
    app.conf.update(
        broker_url=settings.REDIS_URL,
        broker_transport_options={"max_retries": 0, "socket_timeout": 2, "socket_connect_timeout": 1},
    )
    if urlsplit(settings.REDIS_URL).scheme == "rediss":
        # Given no TLS options, kombu accepts any certificate. Given some in the URL, it uses those instead,
        # and redis-py makes both checks unless they are turned off there.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
else:
    # With a `sqla+` prefix in the URL, kombu would use its own transport and not this one.
    app.conf.update(broker_url="sqlite://", broker_transport="benchsite.config.broker:Transport")


@signals.setup_logging.connect
def keep_django_logging(**_: Any) -> None:
    """Keeps Celery from replacing the logging set-up, by merely listening to this signal."""


@signals.heartbeat_sent.connect
@signals.after_task_publish.connect
def show_life(**_: Any) -> None:
    """Touches the health check's file. A worker and beat get here only while they reach the broker."""
    if alive := os.environ.get("BENCHSITE_ALIVE_FILE"):
        Path(alive).touch()
