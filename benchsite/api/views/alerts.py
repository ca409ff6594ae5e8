from django.core.validators import URLValidator
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from benchsite.api.base import LARGEST_ID, MOST_PER_PAGE, ProjectView, Strict
from benchsite.projects.access import Right
from benchsite.regressions import queries
from benchsite.regressions.models import Kind
from benchsite.regressions.representation import alert_json
from benchsite.regressions.triage import SETTABLE_STATES, triage


class Triage(Strict):
    state = serializers.ChoiceField(SETTABLE_STATES, required=False)
    assignee = serializers.CharField(max_length=150, allow_blank=True, required=False)
    note = serializers.CharField(max_length=10_000, allow_blank=True, required=False)
    bug_url = serializers.CharField(
        max_length=500, allow_blank=True, required=False, validators=[URLValidator(["http", "https"])]
    )


class BulkTriage(Triage):
    ids = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=LARGEST_ID),
        min_length=1,
        max_length=MOST_PER_PAGE,
    )


class Alerts(ProjectView):
    needs = {"GET": Right.READ, "PATCH": Right.MAINTAIN}

    def get(self, request: Request, slug: str) -> Response:
        kind = self.query("kind", serializers.ChoiceField(Kind.values, required=False), "")
        state = self.query("state", serializers.ChoiceField(queries.STATES, required=False), "")
        return self.page(queries.listed_alerts(self.project, kind, state), queries.BY_RANK, alert_json)

    def patch(self, request: Request, slug: str) -> Response:
        edits = self.valid(BulkTriage)
        ids = triage(self.project, edits.pop("ids"), self.actor, edits)
        alerts = queries.listed_alerts(self.project).filter(id__in=ids).order_by(*queries.BY_RANK)
        return Response({"results": [alert_json(alert) for alert in alerts], "next": None})


class OneAlert(ProjectView):
    needs = {"GET": Right.READ, "PATCH": Right.MAINTAIN}

    def get(self, request: Request, slug: str, alert_id: int) -> Response:
        alert = queries.resolve(self.project, alert_id)
        commits = queries.commit_range(alert) or []
        details = {
            "commits": [{"hash": commit.hash, "subject": commit.subject} for commit in commits],
            "log": list(alert.events.order_by("id").values("at", "actor", "action", "detail")),
        }
        return Response(alert_json(alert, queries.changes_of(alert)) | details)

    def patch(self, request: Request, slug: str, alert_id: int) -> Response:
        alert = queries.resolve(self.project, alert_id)
        triage(self.project, [alert.id], self.actor, self.valid(Triage))
        return self.get(request, slug, alert_id)
