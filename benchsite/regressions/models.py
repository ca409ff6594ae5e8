"""Changes and alerts. docs/alerts.md explains their life."""

from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from django.db import models
from django.db.models import QuerySet
from django.urls import reverse

from benchsite.projects.links import validate_link
from benchsite.projects.models import PERCENT, Project
from benchsite.results.models import Branch, Machine, PendingAnalysis, Run, Series, Testbed
from benchsite.stats.places import RULED_OUT
from benchsite.storage import bulk

_RUN_FIELDS = (
    "last_good",
    "first_bad",
    "earliest_good",
    "latest_bad",
    "recovered_by",
    "bisected_good",
    "bisected_bad",
)
# A step is clear if it has this score, or is at least this many standard deviations and percent high.
_CLEAR_SCORE, _CLEAR_HEIGHT, _CLEAR_PERCENT = 12, 8, 8


class Kind(models.TextChoices):
    REGRESSION = "regression"
    IMPROVEMENT = "improvement"
    FAILURE = "failure"
    SILENCE = "silence"


class Cause(NamedTuple):
    """Something that differs between a change's last good and first bad run."""

    suspect: str
    fact: str
    before: str
    after: str


class PossiblePlace(NamedTuple):
    """Two runs that a step may lie between."""

    good: Run
    bad: Run
    likelihood: float
    """The logarithm of how likely that is, as a share of the likeliest place."""


class BenchmarkRule(models.Model):
    """Mutes the series that match all its names, or sets their least effect. An empty name matches any."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="rules")
    benchmark = models.CharField(max_length=1000, blank=True, help_text="A name, or a pattern with * and ?.")
    suite = models.CharField(max_length=200, blank=True, default="")
    metric = models.CharField(max_length=200, blank=True, default="")
    muted = models.BooleanField(default=False)
    least_effect = models.FloatField(null=True, blank=True, validators=PERCENT, help_text="In percent.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "benchmark", "suite", "metric"], name="one_rule_per_scope"
            )
        ]

    def __str__(self) -> str:
        return " ".join(filter(None, [self.suite, self.benchmark, self.metric]))


class Alert(models.Model):
    """The changes that share a cause. Analysis writes `status`; only people write the triage fields."""

    class Status(models.TextChoices):
        PROVISIONAL = "provisional"
        OPEN = "open"
        FIXED = "fixed"
        WITHDRAWN = "withdrawn"

    class Triage(models.TextChoices):
        ACKNOWLEDGED = "acknowledged"
        EXPECTED = "expected"
        NOISE = "noise"

    TRIAGE_FIELDS = ("triage", "assignee", "note", "bug_url")
    DISMISSED = (Triage.EXPECTED, Triage.NOISE)

    project = models.ForeignKey(Project, models.CASCADE, related_name="alerts")
    kind = models.CharField(max_length=16, choices=Kind)
    status = models.CharField(max_length=16, choices=Status)
    created_at = models.DateTimeField(auto_now_add=True)

    primary_change = models.ForeignKey("Change", models.SET_NULL, null=True, related_name="+")
    title_change = models.ForeignKey("Change", models.SET_NULL, null=True, related_name="+")
    last_good = models.ForeignKey(Run, models.RESTRICT, null=True, related_name="+")
    first_bad = models.ForeignKey(Run, models.RESTRICT, null=True, related_name="+")
    change_count = models.PositiveIntegerField(default=0)
    rank = models.FloatField(default=0, help_text="Higher for larger, wider and more certain alerts.")
    suspects = models.JSONField(default=list)
    reasoning = models.TextField(blank=True)
    finding = models.TextField(blank=True, help_text="What a bisection concluded.")
    fix = models.TextField(blank=True, help_text="What changed where its results recovered.")
    machine = models.ForeignKey(
        Machine, models.CASCADE, null=True, related_name="alerts", help_text="Only a silence has one."
    )
    title = models.TextField(blank=True, help_text="The lab writes this and the next three, for a silence.")
    fixed_title = models.TextField(blank=True)
    benchmarks = models.JSONField(default=list, help_text="Those that are missing. Empty if all are.")
    devices = models.JSONField(default=list, help_text="The names that a channel's device filter may match.")
    reach = models.TextField(blank=True)
    cause_keys = models.JSONField(
        default=list, help_text="Lets the same upgrade find this alert on another day."
    )
    unmoved_testbeds = models.JSONField(default=list, help_text="The control devices that it cites, by id.")
    awaits_controls = models.BooleanField(
        default=False, help_text="Further runs of a control device could split it."
    )

    triage = models.CharField(max_length=16, choices=Triage, blank=True)
    assignee = models.CharField(max_length=150, blank=True)
    note = models.TextField(max_length=10_000, blank=True)
    bug_url = models.CharField(max_length=500, blank=True, validators=[validate_link])

    merged_into = models.ForeignKey("self", models.CASCADE, null=True, related_name="absorbed")
    inherited = models.JSONField(default=list, help_text="Alerts whose announcements count for this one.")
    notifiable_at = models.DateTimeField(null=True, help_text="When it became worth announcing.")
    held_since = models.DateTimeField(null=True, help_text="It is open, but too faint to announce yet.")
    split_off = models.BooleanField(default=False, help_text="Its changes came from an announced alert.")
    notification_due = models.BooleanField(default=False, help_text="It changed since channels last looked.")

    class Meta:
        indexes = [
            models.Index(fields=["project", "-rank"]),
            models.Index(
                fields=["project"], condition=models.Q(notification_due=True), name="alerts_to_notify"
            ),
            models.Index(fields=["held_since"], condition=~models.Q(held_since=None), name="held_alerts"),
        ]

    def __str__(self) -> str:
        return f"alert {self.id}"

    def get_absolute_url(self) -> str:
        return reverse("alert", args=[self.project.slug, self.id])

    @property
    def state(self) -> str:
        """What the data says, joined with what a person said. `queries.in_state` does the same in SQL."""
        if self.status == Alert.Status.WITHDRAWN:
            return self.status
        if self.status == Alert.Status.FIXED and self.triage not in Alert.DISMISSED:
            return self.status
        return self.triage or self.status

    @property
    def dismissed(self) -> bool:
        return self.triage in Alert.DISMISSED

    def shown_changes(self) -> "models.QuerySet[Change]":
        """Its provisional changes while it has no others, and from then on its confirmed ones."""
        provisional = models.Q(basis=Change.Basis.ONE_POINT)
        return self.changes.filter(
            provisional if self.status == Alert.Status.PROVISIONAL else ~provisional, withdrawn=False
        )

    @property
    def lineage(self) -> list[int]:
        return [self.id, *self.inherited]


class Change(models.Model):
    """A lasting step in one series on one branch, or the point at which the series began to fail.

    Three pairs of runs say where it is. `last_good` and `first_bad` are the best estimate. `earliest_good`
    and `latest_bad` allow for noise. The `bisected` pair is what the lab measured.
    A withdrawn change is kept, so that it finds its alert again if it comes back.
    """

    class Basis(models.TextChoices):
        """What the detector saw."""

        STEP = "step", "a step in this series"
        ONE_POINT = "one_point", "only the newest point"
        POOLED = "pooled", "a faint step that other series share"
        SHARED = "shared", "a faint step that other testbeds share"
        DRIFT = "drift", "a slope"
        ERRATIC = "erratic", "a rise in noise"
        FLAKY = "flaky", "failures that come and go"

    series = models.ForeignKey(Series, models.CASCADE, related_name="changes")
    branch = models.ForeignKey(Branch, models.CASCADE, related_name="changes")
    kind = models.CharField(max_length=16, choices=Kind)
    alert = models.ForeignKey(Alert, models.SET_NULL, null=True, related_name="changes")

    # What the detector finds anew in each analysis.
    basis = models.CharField(max_length=16, choices=Basis, default=Basis.STEP)
    last_good = models.ForeignKey(Run, models.RESTRICT, related_name="+")
    first_bad = models.ForeignKey(Run, models.RESTRICT, related_name="+")
    earliest_good = models.ForeignKey(Run, models.RESTRICT, related_name="+")
    latest_bad = models.ForeignKey(Run, models.RESTRICT, related_name="+")
    recovered_by = models.ForeignKey(Run, models.RESTRICT, null=True, related_name="+")
    before = models.FloatField(null=True)
    after = models.FloatField(null=True)
    noise = models.FloatField(default=0)
    score = models.FloatField(default=0, help_text="The evidence, in standard deviations.")
    newest = models.FloatField(null=True, help_text="The last value before the series' next change.")
    places = models.JSONField(default=list, help_text="Rows of `PossiblePlace` by id, if it has several.")
    differences = models.JSONField(default=list, help_text="Rows of `Cause`, likeliest first.")
    cleared = models.CharField(max_length=8, blank=True, help_text="`commit` or `setup`, by a crossed run.")
    hardware = models.JSONField(default=dict, help_text="In a pool, the models that it was measured on.")
    values_before = models.BinaryField(default=b"", help_text="For a sparkline. NaN is a failure.")
    values_after = models.BinaryField(default=b"")
    recurring = models.BooleanField(default=False, help_text="It is young, and its level is a recent one.")
    stale = models.BooleanField(default=False, help_text="Its series is no longer measured.")
    withdrawn = models.BooleanField(default=False)

    # What the lab writes when a bisection ends.
    finding = models.TextField(blank=True, help_text="The lab writes this and the next two.")
    bisected_good = models.ForeignKey(Run, models.RESTRICT, null=True, related_name="+")
    bisected_bad = models.ForeignKey(
        Run, models.RESTRICT, null=True, related_name="+", help_text="Null if the commit was cleared."
    )
    bisected_suspects = models.JSONField(null=True, help_text="Those that are left. Null goes by the runs.")
    origin = models.TextField(
        blank=True, help_text="The commit or build at fault, if it is not the branch's."
    )
    nearest_good = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    nearest_bad = models.ForeignKey(
        Run, models.SET_NULL, null=True, related_name="+", help_text="The runs on either side of the origin."
    )

    # What the analysis and triage remember about it.
    bisected = models.BooleanField(default=False, help_text="The analysis has taken the finding in.")
    ever_confirmed = models.BooleanField(default=False)
    notifiable = models.BooleanField(
        default=False, help_text="Its series has been current since it was found."
    )
    runs_stood = models.PositiveSmallIntegerField(
        default=0, help_text="How many new runs have found it confirmed. It counts only the first few."
    )
    last_counted = models.PositiveIntegerField(default=0, help_text="The id of the newest of those runs.")
    announced_in = models.ForeignKey(
        Alert, models.SET_NULL, null=True, related_name="+", help_text="The alert that was announced with it."
    )
    dismissed_levels = models.JSONField(
        null=True, help_text="`before` and `after` as the person who dismissed its alert saw them."
    )
    regroup = models.BooleanField(default=True, help_text="Its alert has yet to learn of a change to it.")
    revision = models.PositiveIntegerField(
        default=0, help_text="Counts the edits that set `regroup`, so that one made during grouping is kept."
    )

    nearby_runs: dict[int, Run]

    class Meta:
        indexes = [
            models.Index(fields=["branch"], condition=models.Q(regroup=True), name="changes_to_regroup")
        ]

    def __str__(self) -> str:
        return f"{self.kind} of {self.series} at {self.first_bad}"

    @property
    def provisional(self) -> bool:
        return self.basis == Change.Basis.ONE_POINT

    @property
    def pooled(self) -> bool:
        """Whether it is too faint to stand without other series or testbeds."""
        return self.basis in (Change.Basis.POOLED, Change.Basis.SHARED)

    @property
    def clear(self) -> bool:
        """Whether it is so large or so certain that further runs will hardly withdraw or move it."""
        if self.provisional or self.pooled or self.recurring:
            return False
        if self.before is None or self.after is None or self.score >= _CLEAR_SCORE:
            return True
        return self.size >= _CLEAR_PERCENT and abs(self.after - self.before) >= _CLEAR_HEIGHT * self.noise

    @cached_property
    def possible_places(self) -> list[PossiblePlace]:
        """Where it may lie, going by its own series alone. The change must come from `with_runs`."""
        runs = self.nearby_runs
        rows = (row for row in self.places if row[0] in runs and row[1] in runs)
        found = [PossiblePlace(runs[good], runs[bad], likelihood) for good, bad, likelihood in rows]
        return found or [PossiblePlace(self.last_good, self.first_bad, 0)]

    @property
    def sure_of_place(self) -> bool:
        return (self.earliest_good_id, self.latest_bad_id) == (self.last_good_id, self.first_bad_id)

    @property
    def sharp(self) -> bool:
        """Whether its own series shows it, and rules out every other place."""
        others = (likelihood for _, bad_id, likelihood in self.places if bad_id != self.first_bad_id)
        return not self.pooled and max(others, default=-RULED_OUT) <= -RULED_OUT

    @property
    def has_one_place(self) -> bool:
        """Whether one run divides good results from bad ones, so that a bisection could find a commit."""
        return self.basis not in (Change.Basis.DRIFT, Change.Basis.ERRATIC, Change.Basis.FLAKY)

    @property
    def gradual(self) -> bool:
        return self.basis == Change.Basis.DRIFT

    @property
    def percent(self) -> float | None:
        if not self.before or self.after is None:
            return None
        return (self.after - self.before) / abs(self.before) * 100

    @property
    def size(self) -> float:
        """The size in percent, for sorting and filters. A failure or a step from zero counts as 100."""
        return 100 if self.percent is None else abs(self.percent)

    @property
    def models_named(self) -> str:
        return " with ".join(value for _, value in sorted(self.hardware.items()))

    @property
    def causes(self) -> list[Cause]:
        return [Cause(*row) for row in self.differences]


class AlertEvent(models.Model):
    """A line in an alert's log. The actor is blank where the analysis acted."""

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="events")
    at = models.DateTimeField(auto_now_add=True)
    actor = models.CharField(max_length=200, blank=True)
    action = models.CharField(max_length=16)
    detail = models.JSONField(default=dict)


class SeriesSummary(models.Model):
    """A series at a glance, so that lists can sort thousands without reading their results. It is derived."""

    series = models.OneToOneField(Series, models.CASCADE, primary_key=True, related_name="summary")
    latest = models.FloatField(null=True, help_text="Null if the newest result failed.")
    measured_at = models.DateTimeField()
    change = models.FloatField(null=True, help_text="In percent. Null once the series is stale.")
    worsening = models.FloatField(null=True, help_text="`change`, with the sign that makes worse positive.")
    noise = models.FloatField(null=True, help_text="In percent.")
    values = models.BinaryField(help_text="For a sparkline. NaN is a failure.")


class Overall(models.Model):
    """The geometric mean of a testbed's speed over its newest runs. It is derived."""

    testbed = models.OneToOneField(Testbed, models.CASCADE, primary_key=True, related_name="overall")
    run_ids = models.JSONField()
    values = models.BinaryField()
    change = models.FloatField(help_text="In percent, from the first of those runs to the last.")
    noise = models.FloatField(null=True, help_text="That of the median series, in percent.")


class Quarantine(models.Model):
    """A run that was analysed without some series, because analysing those raised an error."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    series_ids = models.JSONField()
    retry_at = models.DateTimeField()


class Analysed(models.Model):
    """A pending analysis whose testbed is done, and which waits for the project's alerts to be regrouped."""

    pending = models.OneToOneField(PendingAnalysis, models.CASCADE, primary_key=True, related_name="analysed")
    start = models.BigIntegerField(help_text="Alerts from this position to `end` may have new evidence.")
    end = models.BigIntegerField()
    at = models.DateTimeField()


class RunScores(models.Model):
    """How much each series looks slower from one run on, for pooling with other testbeds. It is derived."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    slice_number = models.PositiveSmallIntegerField()
    branch = models.ForeignKey(Branch, models.CASCADE, related_name="+", db_index=False)
    start = models.BigIntegerField(help_text="The position of the run before.")
    end = models.BigIntegerField(help_text="The run's own position.")
    scores = models.BinaryField(help_text="See benchsite.regressions.pooling.scores.")
    checksum = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["branch", "end", "start"])]


class PendingPooling(models.Model):
    """Scores have changed for the commits after position `start`, up to `end`."""

    id = models.BigAutoField(primary_key=True)
    branch = models.ForeignKey(Branch, models.CASCADE, related_name="+")
    start = models.BigIntegerField()
    end = models.BigIntegerField()


class SharedStep(models.Model):
    """Cases that got slower with this run, as the testbeds that measured one commit show. It is derived."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    branch = models.ForeignKey(Branch, models.CASCADE, related_name="+", db_index=False)
    position = models.BigIntegerField(help_text="That of the commit.")
    scores = models.JSONField(help_text="The joint score of each case, by its key.")
    strength = models.FloatField(help_text="The evidence of all cases, to choose among nearby commits.")
    testbed_count = models.PositiveIntegerField()

    class Meta:
        indexes = [models.Index(fields=["branch", "position"])]


def with_runs(query: QuerySet[Change]) -> list[Change]:
    """The changes with their runs attached. Thousands share a few runs, so each run is read once."""
    changes, run_ids = list(query), attrgetter(*(f"{name}_id" for name in _RUN_FIELDS))
    ids = {run_id for change in changes for run_id in run_ids(change)} - {None}
    ids |= {run_id for change in changes for row in change.places for run_id in row[:2]}
    runs = Run.objects.filter(id__in=bulk.among(ids)).defer("telemetry").select_related("commit").in_bulk()
    for change in changes:
        change._state.fields_cache.update(zip(_RUN_FIELDS, map(runs.get, run_ids(change)), strict=True))
        change.nearby_runs = runs
    return changes
