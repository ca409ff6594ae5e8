"""What agents and the site say to each other, and the queue as people see it. docs/lab.md has the rules."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from benchsite.runs import limits
from benchsite.runs.document import Label, Name, Purpose, RunId, Sentence

HEARTBEAT_SECONDS = 10
MOST_BRANCHES = 100
# The fact in a run's telemetry that says how its benchmarks were chosen.
SELECTION = "selection"
# The flag on an external tool's own failure that says that it used to finish.
WORKED_BEFORE = "worked before"

GIT_HASH = r"\A[0-9a-f]{7,64}\Z"

Revision = Annotated[str, Meta(pattern=GIT_HASH)]
LeaseKey = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z", description="Random, and new for each claim.")]
Ending = Literal["done", "build_failed", "refused", "failed", "returned"]


class Caller(Struct):
    """An agent, with the `branches` that it can build. Unless `resident`, its silence raises no alert."""

    machine: Name
    host: Label = ""
    branches: Annotated[list[Name], Meta(max_length=MOST_BRANCHES)] = []
    pull_requests: bool = False
    resident: bool = True


class Head(Struct):
    """What an agent follows. The site queues one job for each `occasion`: a commit, or a time of day."""

    branch: Name | None = None
    revision: Revision | None = None
    occasion: Label = ""


class Claim(Struct):
    """An agent's request for a job. When `drivers` changes, the heads are measured again."""

    agent: Caller
    lease: LeaseKey
    heads: Annotated[list[Head], Meta(max_length=10 * MOST_BRANCHES)] = []
    drivers: Sentence = ""


class Against(Struct):
    """The base of a paired comparison. A null is as in the head, or where a pull request forks."""

    revision: str | None = None
    driver: str | None = None
    variant: str | None = None
    machines: int = 1
    """How many machines make the same comparison, and share the risk of a false verdict."""


class Work(Struct):
    """What a job measures. It holds names and never a command. Null, or no benchmarks, means all.

    With `run_as`, the driver of that variant is measured for the series of `variant`. With `against`, the job
    is a paired comparison.
    """

    id: int
    purpose: Purpose
    revision: str | None
    branch: str | None
    pull_request: int | None
    device: str | None
    driver: str | None
    variant: str | None
    run_as: str | None
    benchmarks: list[str]
    against: Against | None


class Offer(Struct):
    """The answer to a claim. Without a job, `pending` says that one may soon follow."""

    job: Work | None
    pending: bool


class Heartbeat(Struct):
    agent: Caller
    lease: LeaseKey | None = None


class Standing(Struct):
    """The answer to a heartbeat. `withdrawn` tells the agent to drop its job."""

    withdrawn: bool


class Report(Struct):
    """How a job ended. One that `failed` is tried again, and `returned` does not count as a try."""

    lease: LeaseKey
    ending: Ending
    runs: Annotated[list[RunId], Meta(max_length=1000)] = []
    message: Sentence = ""
    log: Annotated[str, Meta(max_length=limits.LOG_CHARACTERS)] = ""


class FailedAttempt(Struct, omit_defaults=True):
    """A machine could not measure the trend, or build a `pull_request`. No `branch` means the default one."""

    machine: Name
    cause: Literal["build", "setup", "fetch"]
    branch: Name | None = None
    commit: Name | None = None
    pull_request: Annotated[int, Meta(ge=0, lt=2**31)] | None = None


class Job(Work):
    machine: str
    state: str
    reason: str
    priority: int
    attempts: int
    host: str
    message: str
    investigation: int | None
    runs: list[str]
    pairing: str | None
    created_at: datetime
    finished_at: datetime | None
    page: str


class JobDetail(Job):
    log: str


class Investigation(Struct):
    """A rerun or a bisection. `commits` are those that it found, of which one is at fault."""

    id: int
    alert: int | None
    kind: str
    state: str
    series: int
    conclusion: str
    commits: list[str]
    requested_by: str
    jobs: list[int]
    created_at: datetime


class Agent(Struct):
    machine: str
    host: str
    branches: list[str]
    pull_requests: bool
    drivers: str
    seen_at: datetime
