"""Threads that empty outboxes, apart from Celery's own, so that a slow server holds up no analysis."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from benchsite.notifications.channels import KINDS
from benchsite.notifications.models import Channel
from benchsite.notifications.outbox import sending

log = logging.getLogger(__name__)

THREADS = 8

_pools = {kind.thread_pool: ThreadPoolExecutor(THREADS, kind.thread_pool) for kind in KINDS.values()}
_started: set[int] = set()
_started_lock = threading.Lock()


def start(channel: Channel) -> None:
    """Starts emptying the channel's outbox. What arrives just as its thread ends waits for the next sweep."""
    with _started_lock:
        if channel.id not in _started:
            _started.add(channel.id)
            _pools[KINDS[channel.kind].thread_pool].submit(_send, channel.id)


def _send(channel_id: int) -> None:
    try:
        sending.send_pending(channel_id)
    except Exception:
        log.exception("sending on channel %s broke off, and waits for the next sweep", channel_id)
    finally:
        with _started_lock:
            _started.discard(channel_id)
        connection.close()
