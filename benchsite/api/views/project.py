"""The project itself: its settings, rules, tokens and pending work."""

from typing import Any

from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from benchsite.api.base import ProjectView, Strict, patterns
from benchsite.projects import tokens
from benchsite.projects.access import Right
from benchsite.projects.models import Project, Token
from benchsite.regressions import rules
from benchsite.regressions.models import BenchmarkRule
from benchsite.scheduling.status import pending


class ProjectFields(Strict, serializers.ModelSerializer[Project]):
    tracked_branches = patterns()

    class Meta:
        model = Project
        fields = [
            "slug",
            "name",
            "public",
            "default_branch",
            "tracked_branches",
            "least_effect",
            "commit_url",
        ]
        read_only_fields = ["slug"]


class Settings(ProjectView):
    needs = {"GET": Right.READ}

    def get(self, request: Request, slug: str) -> Response:
        return Response(ProjectFields(self.project).data)

    def patch(self, request: Request, slug: str) -> Response:
        for name, value in self.valid(ProjectFields, self.project).items():
            setattr(self.project, name, value)
        rules.save_settings(self.project)
        return self.get(request, slug)


class Status(ProjectView):
    needs = {"GET": Right.READ}

    def get(self, request: Request, slug: str) -> Response:
        return Response({"pending": pending(self.project)})


class RuleFields(Strict, serializers.ModelSerializer[BenchmarkRule]):
    class Meta:
        model = BenchmarkRule
        fields = ["id", "benchmark", "muted", "least_effect"]


class Rules(ProjectView):
    needs = {"GET": Right.READ, "POST": Right.MAINTAIN}

    def get(self, request: Request, slug: str) -> Response:
        return self.page(self.project.rules.all(), ["id"], lambda rule: RuleFields(rule).data)

    def post(self, request: Request, slug: str) -> Response:
        rule = rules.set_rule(self.project, **self.valid(RuleFields))
        return Response(RuleFields(rule).data, status.HTTP_201_CREATED)


class OneRule(ProjectView):
    needs = {"DELETE": Right.MAINTAIN}

    def delete(self, request: Request, slug: str, rule_id: int) -> Response:
        rules.delete_rule(self.project.rules.get(id=rule_id))
        return Response(status=status.HTTP_204_NO_CONTENT)


class TokenFields(Strict, serializers.ModelSerializer[Token]):
    class Meta:
        model = Token
        fields = ["id", "name", "scope", "prefix", "created_at", "expires_at", "revoked_at"]
        read_only_fields = ["prefix", "revoked_at"]


def _token_json(token: Token) -> dict[str, Any]:
    return dict(TokenFields(token).data)


class Tokens(ProjectView):
    def get(self, request: Request, slug: str) -> Response:
        return self.page(self.project.tokens.all(), ["id"], _token_json)

    def post(self, request: Request, slug: str) -> Response:
        token, secret = tokens.issue(self.project, **self.valid(TokenFields))
        return Response(_token_json(token) | {"token": secret}, status.HTTP_201_CREATED)


class OneToken(ProjectView):
    def delete(self, request: Request, slug: str, token_id: int) -> Response:
        tokens.revoke(self.project.tokens.get(id=token_id))
        return Response(status=status.HTTP_204_NO_CONTENT)
