"""What a reader hands back."""

from dataclasses import dataclass, field
from datetime import datetime

from benchsite.runs import Commit, PullRequest, Result
from benchsite.runs.document import Facts, Purpose


@dataclass(kw_only=True)
class Report:
    """One invocation of a tool on one device. What the file does not say stays empty.

    Two results of one report that share a name are different benchmarks. In two reports they are a rerun.
    """

    results: list[Result] = field(default_factory=list)
    started_at: datetime | None = None
    machine: str = ""
    host: str = ""
    device: str = ""
    device_model: str = ""
    device_properties: Facts = field(default_factory=dict)
    driver: str = ""
    driver_version: str = ""
    variant: str = ""
    purpose: Purpose = "trend"
    commit: Commit | None = None
    pull_request: PullRequest | None = None
    environment: Facts = field(default_factory=dict)
    components: Facts = field(default_factory=dict)
    telemetry: Facts = field(default_factory=dict)
    exported: bool = False
    """From JSON or XML. Where a log also shows these results as a rounded table, the table is ignored."""
