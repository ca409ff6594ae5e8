"""Jobs for what agents follow: new commits, times of day and new drivers."""

from collections.abc import Sequence

from benchsite.contract.lab import Head
from benchsite.lab.jobs.queue import PRIORITIES
from benchsite.lab.models import Agent, Job
from benchsite.results.models import Machine, Run


def follow(agent: Agent, heads: Sequence[Head], drivers: str) -> None:
    """The site keeps the record, so that hosts of one pool share the work and a new install repeats none."""
    machine = agent.machine
    followed = machine.jobs.exclude(occasion=None)
    known = set(
        followed.filter(occasion__in=[head.occasion for head in heads]).values_list("branch", "occasion")
    )
    for head in heads:
        if (head.branch, head.occasion) not in known and not _measured(machine, head):
            current = [one.occasion for one in heads if one.branch == head.branch]
            # Overtaken ones are deleted, so that they are made again if the branch goes back.
            waiting = followed.filter(branch=head.branch, state=Job.State.QUEUED, lease="")
            waiting.exclude(occasion__in=current).delete()
            _queue(machine, head, _reason(head))
            known.add((head.branch, head.occasion))
    if drivers and drivers != agent.drivers:
        if agent.drivers:
            _measure_again(machine, heads)
        agent.drivers = drivers
        agent.save(update_fields=["drivers"])


def _measured(machine: Machine, head: Head) -> bool:
    """Whether the machine has measured this head already, as by `benchsite-collector run`."""
    runs = Run.objects.filter(testbed__device__machine=machine, purpose=Run.Purpose.TREND, pull_request=None)
    runs = runs.filter(
        commit__project=machine.project_id, commit__hash=head.revision, branch__name=head.branch
    )
    return head.occasion == head.revision and runs.filter(invalid=False).exists()


def _reason(head: Head) -> str:
    if head.occasion == head.revision:
        return "A new commit"
    return "On schedule" if head.occasion else "A new agent"


def _measure_again(machine: Machine, heads: Sequence[Head]) -> None:
    for head in {head.branch: head for head in heads}.values():
        same = machine.jobs.filter(branch=head.branch, occasion=head.occasion, state=Job.State.QUEUED)
        if not same.exists():
            _queue(machine, head, "A new driver")


def _queue(machine: Machine, head: Head, reason: str) -> None:
    machine.jobs.create(
        purpose=Run.Purpose.TREND,
        branch=head.branch,
        revision=head.revision,
        occasion=head.occasion,
        reason=reason,
        priority=PRIORITIES[Run.Purpose.TREND],
    )
