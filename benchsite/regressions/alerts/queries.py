"""Listing alerts, their changes and series, for pages, API and messages alike."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Case, Exists, F, Prefetch, Q, QuerySet, Subquery, When
from django.db.models.functions import Coalesce, Sign

from benchsite.contract.queries import AlertSearch, SeriesSearch
from benchsite.projects.models import Project
from benchsite.regressions.alerts import search
from benchsite.regressions.models import Alert, Change, Kind
from benchsite.results.commits.graph import commits_between
from benchsite.results.models import Commit, Device, Run, Series, Testbed
from benchsite.results.search import find_series
from benchsite.results.trend import Trend

_NO_FIGURE = 1e300
# A device has stopped when the rest of the lab has reported this much later. A weekly one has not.
_STOPPED_AFTER = timedelta(days=8)
_BEYOND_ANY_RANK = 10_000.0
PROBLEM = "problem"
STATES = [Alert.Status.PROVISIONAL, Alert.Status.OPEN, Alert.Status.FIXED, *Alert.Triage]
ALERT_ORDERS = {"rank": ("-priority", "-id"), "newest": ("-seen_at", "-id")}
# `figures.magnitude` in SQL, positive for worse.
_WORSENING = Case(
    When(summary__change__lte=-100, then=Sign("summary__worsening") * (_NO_FIGURE / 2)),
    When(summary__change__lt=0, then=100.0 * F("summary__worsening") / (100.0 + F("summary__change"))),
    default=F("summary__worsening"),
)
# Series with no figure come last in every order.
SERIES_ORDERS: dict[str, tuple[F | Coalesce, bool]] = {
    "id": (F("id"), False),
    "name": (F("label"), False),
    "worse": (Coalesce(_WORSENING, -_NO_FIGURE), True),
    "better": (Coalesce(_WORSENING, _NO_FIGURE), False),
    "noise": (Coalesce("summary__noise", -_NO_FIGURE), True),
}


def _detailed(project: Project) -> QuerySet[Alert]:
    """The project's alerts with their runs. One join of a dozen tables would be slow, so it prefetches."""
    runs = Run.objects.select_related("commit", "setup", "branch").defer("telemetry")
    alerts = project.alerts.prefetch_related(
        Prefetch("title_change", _title_changes()), Prefetch("last_good", runs), Prefetch("first_bad", runs)
    )
    return alerts.annotate(
        benchmark_count=search.benchmark_count(search.shown_changes()), unmeasured=_is_unmeasured(project)
    )


def _title_changes() -> QuerySet[Change]:
    return Change.objects.select_related("series__testbed__device__machine")


def _is_unmeasured(project: Project) -> Case:
    """Whether an alert can no longer be seen to recover, as nothing measures what is left of it."""
    devices = Device.objects.filter(machine__project=project, machine__retired=False)
    latest = devices.order_by("-last_run_at").values(since=F("last_run_at") - _STOPPED_AFTER)[:1]
    reporting = devices.filter(last_run_at__gte=Subquery(latest))
    left = search.shown_changes().filter(recovered_by=None)
    measured = left.filter(stale=False, series__testbed__device__in=reporting)
    is_current = Q(status__in=[Alert.Status.OPEN, Alert.Status.PROVISIONAL]) & ~Q(kind=Kind.SILENCE)
    return Case(When(is_current & ~Exists(measured), then=True), default=False)


def listed_alerts(project: Project, params: AlertSearch) -> QuerySet[Alert]:
    """The alerts that match, with those that are no longer measured last. Pass a page to `as_matched`."""
    alerts = _detailed(project).exclude(status=Alert.Status.WITHDRAWN)
    alerts = alerts.annotate(seen_at=Coalesce("first_bad__started_at", "created_at"))
    lookups = {
        "suspects__0": params.get("suspect"),
        "seen_at__gte": params.get("since"),
    }
    alerts = alerts.filter(**{name: value for name, value in lookups.items() if value})
    if name := params.get("assignee"):
        alike = [one for one, shown in search.assignees(project).items() if name in (one, shown)]
        alerts = alerts.filter(assignee__in=alike)
    if kind := params.get("kind"):
        alerts = alerts.exclude(kind=Kind.IMPROVEMENT) if kind == PROBLEM else alerts.filter(kind=kind)
    if "state" in params:
        alerts = alerts.filter(in_state(params["state"]))
    if found := search.match(project, params):
        alerts = search.narrowed(alerts, found)
    number = search.number_in(params.get("q", "")) or 0
    shift = Case(
        When(id=number, then=_BEYOND_ANY_RANK), When(unmeasured=True, then=-_BEYOND_ANY_RANK), default=0.0
    )
    alerts = alerts.annotate(priority=F("matched_rank" if found else "rank") + shift)
    return alerts.order_by(*ALERT_ORDERS[params.get("order", "rank")])


def as_matched(listed: Iterable[Alert]) -> list[Alert]:
    """Gives listed alerts the title and rank of the changes that their filter matched. Do not save them."""
    alerts = list(listed)
    title_ids = {alert.id: getattr(alert, "matched_title_id", None) or 0 for alert in alerts}
    changes = _title_changes().in_bulk(set(filter(None, title_ids.values())))
    for alert in alerts:
        alert.title_change = changes.get(title_ids[alert.id], alert.title_change)
        alert.rank = getattr(alert, "matched_rank", alert.rank)
    return alerts


def narrow(alert: Alert, found: search.Match) -> None:
    """Gives the alert the title that it has in a list with this filter, if it is there. Do not save it."""
    if listed := as_matched(search.narrowed(Alert.objects.filter(id=alert.id), found)):
        alert.title_change = listed[0].title_change
        vars(alert)["benchmark_count"] = vars(listed[0])["benchmark_count"]


def in_state(state: str) -> Q:
    """The condition in SQL for `Alert.state`."""
    fixed = Q(status=Alert.Status.FIXED) & ~Q(triage__in=Alert.DISMISSED)
    if state == Alert.Status.FIXED:
        return fixed
    return Q(triage=state) & ~fixed if state in Alert.Triage.values else Q(status=state, triage="")


def resolve(project: Project, alert_id: int) -> Alert:
    """The alert that this id stands for now. Raises `Alert.DoesNotExist`."""
    alert = _detailed(project).get(id=alert_id)
    return _detailed(project).get(id=alert.merged_into_id) if alert.merged_into_id else alert


def changes_of(alert: Alert) -> list[Change]:
    """The changes that the alert shows, largest first."""
    testbeds = Prefetch("series__testbed", Testbed.objects.select_related("device__machine"))
    runs = Run.objects.select_related("commit", "setup").defer("telemetry")
    related = (
        alert.shown_changes()
        .select_related("series")
        .prefetch_related("branch", testbeds, Prefetch("last_good", runs), Prefetch("first_bad", runs))
    )
    return sorted(related, key=lambda change: (-change.size, change.series.label, change.id))


def listed_series(project: Project, params: SeriesSearch, default_order: str = "id") -> QuerySet[Series]:
    key, descending = SERIES_ORDERS[params.get("order", default_order)]
    testbeds = Prefetch("testbed", Testbed.objects.select_related("device__machine"))
    found = find_series(project, params).select_related("summary").prefetch_related(testbeds)
    return found.annotate(sort_key=key).order_by("-sort_key" if descending else "sort_key", "id")


def changes_along(series: Series, trend: Trend) -> QuerySet[Change]:
    """The series' changes that a timeline shows, inherited ones included."""
    changes = series.changes.filter(
        withdrawn=False, first_bad__in=trend.candidates().filter(testbed=series.testbed_id)
    )
    return changes.select_related("first_bad", "alert").order_by("first_bad__position")


def commit_range(alert: Alert) -> list[Commit] | None:
    """The commits that could be at fault, oldest first, where their ancestry is known."""
    if alert.last_good is None or alert.first_bad is None:
        return None
    return commits_between(alert.last_good.commit, alert.first_bad.commit)


def needing_attention() -> QuerySet[Alert]:
    """The open regressions, failures and silences of all projects that nobody has triaged."""
    return Alert.objects.filter(in_state(Alert.Status.OPEN)).exclude(kind=Kind.IMPROVEMENT)
