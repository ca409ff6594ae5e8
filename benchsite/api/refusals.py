"""Telling the lab of uploads that the site refuses, since their sender may tell nobody."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import msgspec
from django.utils import timezone
from rest_framework.request import Request

from benchsite.api.bodies import TooLarge, large_body
from benchsite.lab.stoppages import attempts
from benchsite.lab.stoppages.rules import is_current
from benchsite.projects.models import Project
from benchsite.results.ingest.runs import RunConflictError
from benchsite.runs import DocumentError
from benchsite.runs.document import Label, Name


class _Machine(msgspec.Struct):
    name: Name


class _Commit(msgspec.Struct):
    hash: Label = ""
    branch: Label | None = None


class _Sender(msgspec.Struct):
    """As little of a run document as says whose it is."""

    machine: _Machine
    commit: _Commit | None = None
    purpose: Any = "trend"
    pull_request: Any = None
    started_at: Any = None
    device: Any = None
    driver: Any = None
    variant: Any = ""


@contextmanager
def run_body(project: Project, request: Request) -> Iterator[bytes]:
    """The body of a run. If the block refuses it, the refusal is recorded for the lab."""
    body = b""
    try:
        with large_body(request) as body:
            try:
                yield body
            except (DocumentError, RunConflictError) as error:
                _note(project, body, str(error))
                raise
    except TooLarge as error:
        attempts.note_unread_upload(project, str(error), uuid.uuid4().hex)
        raise
    except DocumentError as error:
        if not body:
            _note(project, body, str(error))
        raise


def _note(project: Project, body: bytes, error: str) -> None:
    try:
        # Unlike msgspec, this parser gets past a bare NaN.
        sender = msgspec.convert(json.loads(body), _Sender)
    except (ValueError, RecursionError):
        # Somebody who is writing a script sends many of these within the hour.
        attempts.note_unread_upload(project, error, f"{timezone.now():%Y-%m-%d %H}")
        return
    if sender.purpose in ("confirm", "bisect", "experiment") or sender.pull_request or _is_old(sender):
        return
    commit = sender.commit or _Commit()
    testbed = json.dumps(
        [_field(sender.device, "id"), _field(sender.driver, "name"), str(sender.variant)[:200]]
    )
    branch = commit.branch or project.default_branch
    attempts.note_refusal(project, sender.machine.name, testbed, branch, commit.hash or None, error)


def _field(part: object, name: str) -> str:
    return str(part.get(name))[:200] if isinstance(part, dict) else ""


def _is_old(sender: _Sender) -> bool:
    with suppress(ValueError):
        started_at = msgspec.convert(sender.started_at, datetime)
        return not is_current(timezone.now(), started_at.replace(tzinfo=started_at.tzinfo or UTC))
    return False
