"""gunicorn's settings: `gunicorn --config python:benchsite.config.gunicorn`."""

import os
import shutil
import tempfile

wsgi_app = "benchsite.config.wsgi"
preload_app = True
threads = 4
graceful_timeout = 10
loglevel = "warning"
limit_request_line = 8190
control_socket_disable = True

# The worker processes add up their metrics through files, which are this server's alone.
_metrics = os.environ["PROMETHEUS_MULTIPROC_DIR"] = tempfile.mkdtemp(prefix="benchsite-metrics-")


def on_exit(_server: object) -> None:
    shutil.rmtree(_metrics, ignore_errors=True)
