"""Asking a worker to look at a project now, without making a request wait for the broker."""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from benchsite.projects.models import Project
from benchsite.scheduling.tasks import advance

log = logging.getLogger(__name__)

# A burst of uploads shares its messages, each of which costs about as much as a small upload.
_SPACING_SECONDS = 0.2

_publisher = ThreadPoolExecutor(max_workers=1, thread_name_prefix="enqueue")
_queued: set[int] = set()
_queued_lock = threading.Lock()


def enqueue(project: Project) -> None:
    """Asks a worker to advance the project. Call it after the work is committed."""
    with _queued_lock:
        if project.id not in _queued:
            _queued.add(project.id)
            _publisher.submit(_publish, project.id)


def _publish(project_id: int) -> None:
    with _queued_lock:
        _queued.discard(project_id)
    try:
        advance.apply_async((project_id,), expires=60)
    except Exception as error:
        log.warning(
            "the broker is unreachable, so analysis waits for the next sweep: %s", type(error).__name__
        )
    time.sleep(_SPACING_SECONDS)
