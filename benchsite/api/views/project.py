"""The project itself: its settings, rules, members, tokens and pending work."""

from typing import Any, TypedDict

from django.db import transaction
from msgspec import Struct
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from benchsite.api.base import ProjectView, Strict, patterns
from benchsite.api.schema import page_of, route
from benchsite.api.views.deletion import ProjectDeletion
from benchsite.contract.queries import Paged
from benchsite.projects import accounts, slugs, tokens
from benchsite.projects.access import Right
from benchsite.projects.models import Membership, Project, Token
from benchsite.regressions import quarantine, rules
from benchsite.regressions.models import BenchmarkRule
from benchsite.scheduling.tasks import pending


class ProjectFields(Strict, serializers.ModelSerializer[Project]):
    tracked_branches = patterns()

    class Meta:
        model = Project
        fields = ["slug", *Project.SETTINGS]


class Settings(ProjectDeletion):
    needs = {"GET": Right.READ}

    @route("Read the settings", reply=ProjectFields)
    def get(self, request: Request, slug: str) -> Response:
        return Response(ProjectFields(self.project).data)

    @route("Change settings", body=ProjectFields, reply=ProjectFields)
    def patch(self, request: Request, slug: str) -> Response:
        edits = self.valid(ProjectFields, self.project)
        with transaction.atomic():
            if "slug" in edits:
                slugs.change(self.project, edits["slug"])
            for name, value in edits.items():
                setattr(self.project, name, value)
            rules.save_settings(self.project)
        return self.get(request, slug)


class Backlog(Struct, omit_defaults=True):
    pending: int
    unanalysed_series: list[int] = []


class Status(ProjectView):
    needs = {"GET": Right.READ}

    @route("Count the analyses and notifications not yet done", reply=Backlog)
    def get(self, request: Request, slug: str) -> Response:
        return Response(Backlog(pending(self.project), quarantine.series_of(self.project)))


class RuleFields(Strict, serializers.ModelSerializer[BenchmarkRule]):
    class Meta:
        model = BenchmarkRule
        fields = ["id", "benchmark", "suite", "metric", "muted", "least_effect"]


class Rules(ProjectView):
    needs = {"GET": Right.READ, "POST": Right.MAINTAIN}

    @route("List the thresholds of benchmarks", query=Paged, reply=page_of(RuleFields))
    def get(self, request: Request, slug: str) -> Response:
        return self.page(
            self.project.rules.order_by("id"), self.params(Paged), lambda rule: RuleFields(rule).data
        )

    @route("Mute benchmarks, or set their least effect", body=RuleFields, reply=RuleFields, statuses=(201,))
    def post(self, request: Request, slug: str) -> Response:
        rule = rules.set_rule(self.project, **self.valid(RuleFields))
        return Response(RuleFields(rule).data, status.HTTP_201_CREATED)


class OneRule(ProjectView):
    needs = {"DELETE": Right.MAINTAIN}

    @route("Remove a rule", statuses=(204,))
    def delete(self, request: Request, slug: str, rule_id: int) -> Response:
        rules.delete_rule(self.project.rules.get(id=rule_id))
        return Response(status=status.HTTP_204_NO_CONTENT)


class TokenFields(Strict, serializers.ModelSerializer[Token]):
    created_by = serializers.CharField(
        read_only=True, allow_null=True, help_text="The user who made it, or who made the token that made it."
    )

    class Meta:
        model = Token
        fields = [
            *("id", "name", "scope", "prefix"),
            *("created_at", "created_by", "created_with", "expires_at", "revoked_at"),
        ]
        read_only_fields = ["prefix", "created_with", "revoked_at"]


class TokenPage(Paged, total=False):
    created_by: str


class TokenMaker(TypedDict):
    created_by: str


class NewToken(TokenFields):
    token = serializers.CharField(read_only=True)

    class Meta(TokenFields.Meta):
        fields = [*TokenFields.Meta.fields, "token"]


def _token_json(token: Token) -> dict[str, Any]:
    return dict(TokenFields(token).data)


class Tokens(ProjectView):
    @route("List the tokens", query=TokenPage, reply=page_of(TokenFields))
    def get(self, request: Request, slug: str) -> Response:
        params, listed = self.params(TokenPage), self.project.tokens.select_related("created_by")
        if "created_by" in params:
            listed = listed.filter(created_by__username=params["created_by"])
        return self.page(listed.order_by("id"), params, _token_json)

    @route("Revoke every token that a user made", query=TokenMaker, statuses=(204,))
    def delete(self, request: Request, slug: str) -> Response:
        tokens.revoke_made_by(self.project, self.params(TokenMaker)["created_by"])
        return Response(status=status.HTTP_204_NO_CONTENT)

    @route("Issue a token, which is shown only now", body=TokenFields, reply=NewToken, statuses=(201,))
    def post(self, request: Request, slug: str) -> Response:
        token, secret = tokens.issue(self.project, maker=self.visitor, **self.valid(TokenFields))
        return Response(_token_json(token) | {"token": secret}, status.HTTP_201_CREATED)


class OneToken(ProjectView):
    @route("Revoke a token", statuses=(204,))
    def delete(self, request: Request, slug: str, token_id: int) -> Response:
        tokens.revoke(self.project.tokens.get(id=token_id))
        return Response(status=status.HTTP_204_NO_CONTENT)


class Member(Strict):
    username = serializers.CharField(max_length=150)
    role = serializers.ChoiceField(Membership.Role.values)


class ListedMember(Member):
    deactivated = serializers.BooleanField(required=False, help_text="Given only if true.")


class Activity(Strict):
    deactivated = serializers.BooleanField()


class Removal(TypedDict, total=False):
    revoke_tokens: bool


def _member_json(membership: Membership) -> dict[str, object]:
    shown: dict[str, object] = {"username": membership.user.username, "role": membership.role}
    return shown if membership.user.is_active else shown | {"deactivated": True}


class Members(ProjectView):
    @route("List the members", query=Paged, reply=page_of(ListedMember))
    def get(self, request: Request, slug: str) -> Response:
        listed = self.project.memberships.select_related("user").order_by("id")
        return self.page(listed, self.params(Paged), _member_json)

    @route("Add a user to the project, or change their role", body=Member, reply=ListedMember)
    def post(self, request: Request, slug: str) -> Response:
        return Response(_member_json(accounts.set_role(self.project, by=self.visitor, **self.valid(Member))))


class OneMember(ProjectView):
    @route("Deactivate a member's account, or activate it again", body=Activity, reply=ListedMember)
    def patch(self, request: Request, slug: str, username: str) -> Response:
        membership = self.project.memberships.get(user=accounts.named(username))
        accounts.set_active(membership.user, not self.valid(Activity)["deactivated"], self.visitor)
        return Response(_member_json(membership))

    @route(
        "Take a user out of the project, and if asked revoke the tokens they made",
        query=Removal,
        statuses=(204,),
    )
    def delete(self, request: Request, slug: str, username: str) -> Response:
        accounts.remove(self.project, username, by=self.visitor, **self.params(Removal))
        return Response(status=status.HTTP_204_NO_CONTENT)
