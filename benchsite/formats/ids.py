"""Ids that come from a run's content, so that importing it again, from any copy of its file, adds nothing."""

import hashlib

import msgspec

from benchsite.formats.documents import UNDATED
from benchsite.runs import RunDocument

_PREFIX = "import-"


def derived_id(run: RunDocument) -> str:
    """Sites hold these ids, so what goes into one may never change."""
    content = [
        None if UNDATED in run.telemetry else run.started_at,
        run.machine.name,
        run.device.id,
        run.driver.name,
        run.driver.version,
        run.variant,
        run.purpose,
        run.commit and run.commit.hash,
        run.pull_request and run.pull_request.number,
        [(result.identity, result.status, result.number) for result in run.results],
    ]
    return _PREFIX + hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:24]


def has_derived_id(run: RunDocument) -> bool:
    """If so, whatever a site holds under that id is this same measurement."""
    return run.id.startswith(_PREFIX) and run.id == derived_id(run)
