"""Invitations, the owners of suites, and issues."""

from msgspec import Struct
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from benchsite.api.base import ProjectView, Strict
from benchsite.api.schema import page_of, route
from benchsite.contract.queries import LARGEST_ID, Paged
from benchsite.errors import InputError
from benchsite.notifications import issues
from benchsite.notifications.messages import issue
from benchsite.notifications.people import owners
from benchsite.projects import invitations
from benchsite.projects.access import Right
from benchsite.projects.models import Invitation
from benchsite.regressions.alerts import queries
from benchsite.reports.alerts import reproduction


class InvitationFields(Strict, serializers.ModelSerializer[Invitation]):
    class Meta:
        model = Invitation
        fields = ["email", "role", "expires_at"]
        read_only_fields = ["expires_at"]


class Invitations(ProjectView):
    @route("Invite someone by email", body=InvitationFields, reply=InvitationFields, statuses=(201,))
    def post(self, request: Request, slug: str) -> Response:
        made = invitations.invite(self.project, by=self.visitor, **self.valid(InvitationFields))
        return Response(InvitationFields(made).data, status.HTTP_201_CREATED)


class Owner(Strict):
    suite = serializers.CharField(max_length=200, trim_whitespace=False)
    owner = serializers.CharField(
        max_length=150, allow_blank=True, help_text="A username. Empty means nobody."
    )


class Owners(ProjectView):
    needs = {"GET": Right.MAINTAIN, "POST": Right.MAINTAIN}

    @route("List the suites that have an owner", query=Paged, reply=page_of(Owner))
    def get(self, request: Request, slug: str) -> Response:
        listed = self.project.suite_owners.select_related("user").order_by("id")
        return self.page(listed, self.params(Paged), lambda one: {"suite": one.suite, "owner": str(one.user)})

    @route("Say who is assigned a suite's new alerts", body=Owner, reply=Owner)
    def post(self, request: Request, slug: str) -> Response:
        fields = self.valid(Owner)
        owned = owners.set_owner(self.project, fields["suite"], fields["owner"])
        return Response(fields | {"owner": str(owned.user) if owned else ""})


class NewIssue(Strict):
    channel = serializers.IntegerField(
        min_value=1, max_value=LARGEST_ID, required=False, help_text="Needed if there are several."
    )
    title = serializers.CharField(max_length=issue.TITLE_CHARACTERS, required=False)


class FiledIssue(Struct):
    bug_url: str


class AlertIssue(ProjectView):
    needs = {"POST": Right.MAINTAIN}

    @route("File a GitHub or GitLab issue about an alert", body=NewIssue, reply=FiledIssue, statuses=(201,))
    def post(self, request: Request, slug: str, alert_id: int) -> Response:
        alert, fields = queries.resolve(self.project, alert_id), self.valid(NewIssue)
        found = [one for one in issues.trackers(self.project) if fields.get("channel", one.id) == one.id]
        if len(found) != 1:
            raise InputError("name one of the project's GitHub or GitLab channels", "channel")
        body = issue.body(alert, reproduction(alert, with_commands=False))
        address = issues.file(alert, found[0], fields.get("title") or issue.title(alert), body, self.actor)
        return Response(FiledIssue(address), status.HTTP_201_CREATED)
