from rest_framework.request import Request
from rest_framework.response import Response

from benchsite import runs
from benchsite.api.base import ProjectView
from benchsite.api.bodies import read_body
from benchsite.api.schema import route
from benchsite.contract import lab as contract
from benchsite.contract.queries import Paged
from benchsite.contract.results import Page
from benchsite.lab.agents import calls
from benchsite.lab.models import Agent
from benchsite.lab.representation import agent_reply, job_reply, work_reply
from benchsite.lab.stoppages import attempts
from benchsite.projects.access import Right


class Agents(ProjectView):
    needs = {"GET": Right.READ}

    @route("List the agents", query=Paged, reply=Page[contract.Agent])
    def get(self, request: Request, slug: str) -> Response:
        found = Agent.objects.filter(machine__project=self.project).select_related("machine")
        return self.page(found.order_by("id"), self.params(Paged), agent_reply)


class AgentHeartbeat(ProjectView):
    needs = {"POST": Right.UPLOAD}
    makes_work = False

    @route("Say that an agent lives, and renew its lease", body=contract.Heartbeat, reply=contract.Standing)
    def post(self, request: Request, slug: str) -> Response:
        held = calls.heartbeat(self.project, runs.decode(read_body(request), contract.Heartbeat))
        return Response(contract.Standing(withdrawn=not held))


class AgentClaim(ProjectView):
    needs = {"POST": Right.UPLOAD}
    makes_work = False

    @route("Take the machine's next job", body=contract.Claim, reply=contract.Offer)
    def post(self, request: Request, slug: str) -> Response:
        job, pending = calls.claim(self.project, runs.decode(read_body(request), contract.Claim))
        return Response(contract.Offer(work_reply(job) if job else None, pending))


class FailedAttempts(ProjectView):
    needs = {"POST": Right.UPLOAD}

    @route(
        "Say that a machine could not measure the trend, or build a pull request",
        body=contract.FailedAttempt,
        reply=contract.FailedAttempt,
    )
    def post(self, request: Request, slug: str) -> Response:
        attempt = runs.decode(read_body(request), contract.FailedAttempt)
        attempts.note_report(self.project, attempt)
        return Response(attempt)


class JobReport(ProjectView):
    needs = {"POST": Right.UPLOAD}

    @route(
        "Say how a job ended: 409 if it is no longer the caller's",
        body=contract.Report,
        reply=contract.Job,
        statuses=(200, 409),
    )
    def post(self, request: Request, slug: str, job_id: int) -> Response:
        report = runs.decode(read_body(request), contract.Report)
        return Response(job_reply(calls.finish(self.project, job_id, report)))
