from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from benchsite.api.base import ProjectView, Strict
from benchsite.api.schema import route
from benchsite.contract.alerts import Alert, AlertDetail
from benchsite.contract.queries import LARGEST_ID, MOST_PER_PAGE, AlertPage
from benchsite.contract.results import Page
from benchsite.projects.access import Right, is_outsider
from benchsite.projects.names import public_name
from benchsite.regressions import models
from benchsite.regressions.alerts import queries
from benchsite.regressions.alerts.representation import alert_reply
from benchsite.regressions.alerts.triage import SETTABLE_STATES, triage
from benchsite.reports.alerts import alert_detail


class Triage(Strict, serializers.ModelSerializer[models.Alert]):
    state = serializers.ChoiceField(SETTABLE_STATES, required=False)

    class Meta:
        model = models.Alert
        fields = ["state", "assignee", "note", "bug_url"]


class BulkTriage(Triage):
    ids = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=LARGEST_ID),
        min_length=1,
        max_length=MOST_PER_PAGE,
    )

    class Meta(Triage.Meta):
        fields = [*Triage.Meta.fields, "ids"]


class Alerts(ProjectView):
    needs = {"GET": Right.READ, "PATCH": Right.MAINTAIN}

    @route("List alerts", query=AlertPage, reply=Page[Alert])
    def get(self, request: Request, slug: str) -> Response:
        params = self.params(AlertPage)
        if "assignee" in params and is_outsider(self.visitor, self.project):
            params["assignee"] = public_name(params["assignee"])
        reply = self.page(queries.listed_alerts(self.project, params), params, lambda alert: alert)
        reply.data.results = list(map(alert_reply, queries.as_matched(reply.data.results)))
        return reply

    @route("Triage all of some alerts, or none", body=BulkTriage, reply=Page[Alert])
    def patch(self, request: Request, slug: str) -> Response:
        edits = self.valid(BulkTriage)
        ids = triage(self.project, edits.pop("ids"), self.actor, edits)
        alerts = queries.listed_alerts(self.project, {}).filter(id__in=ids)
        return Response(Page(list(map(alert_reply, alerts)), None))


class OneAlert(ProjectView):
    needs = {"GET": Right.READ, "PATCH": Right.MAINTAIN}

    @route("Read an alert. A merged or withdrawn one still resolves", reply=AlertDetail)
    def get(self, request: Request, slug: str, alert_id: int) -> Response:
        return Response(alert_detail(queries.resolve(self.project, alert_id), self.reads_logs))

    @route("Triage an alert", body=Triage, reply=AlertDetail)
    def patch(self, request: Request, slug: str, alert_id: int) -> Response:
        alert = queries.resolve(self.project, alert_id)
        triage(self.project, [alert.id], self.actor, self.valid(Triage))
        return self.get(request, slug, alert_id)
