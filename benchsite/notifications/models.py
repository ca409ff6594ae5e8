import uuid
from collections.abc import Iterable
from urllib.parse import urlsplit

from django.core.validators import MaxValueValidator
from django.db import models
from django.utils import timezone

from benchsite.notifications import encryption
from benchsite.projects.models import PERCENT, Project, User
from benchsite.regressions.models import Alert, Change

_SHORTEST_SECRET = 8


class Channel(models.Model):
    """Where messages go. `url` and `secret` are stored encrypted, and go into no page, reply or log."""

    SUSPENDED = "it had been removed, and a restore brought it back: save or test it to turn it on"
    NO_ADDRESS = "it has no address left, as its recipients have unsubscribed or left the project"

    CREDENTIALS = ("url", "secret")
    # A signing secret that was made just now, to be shown this once.
    new_secret = ""

    project = models.ForeignKey(Project, models.CASCADE, related_name="channels")
    user = models.ForeignKey(
        User, models.CASCADE, null=True, related_name="+", help_text="Set if it is one member's own."
    )
    unsubscribed = models.BooleanField(default=False, help_text="Its user wants no emails at all.")
    kind = models.CharField(max_length=16, help_text="A key of `channels.KINDS`.")
    name = models.CharField(max_length=100, blank=True)
    to = models.JSONField(default=list)
    encrypted_url = models.TextField(blank=True)
    encrypted_secret = models.TextField(blank=True)
    repository = models.CharField(max_length=200, blank=True)
    reported_run_id = models.PositiveIntegerField(
        default=0, help_text="The last run of a pull request that it was due to hear of."
    )
    created_at = models.DateTimeField(default=timezone.now)

    kinds = models.JSONField(default=list, help_text="Kinds of alert. Empty means all but improvements.")
    benchmarks = models.JSONField(default=list, help_text="Patterns. Empty means all.")
    suites = models.JSONField(default=list, help_text="Patterns. Empty means all.")
    metrics = models.JSONField(default=list, help_text="Patterns. Empty means all.")
    devices = models.JSONField(default=list, help_text="Patterns for a device's id, model or machine.")
    least_percent = models.FloatField(default=0, validators=PERCENT)

    digest = models.BooleanField(default=False, help_text="One summary a day instead of a message an alert.")
    digest_hour = models.PositiveSmallIntegerField(
        default=7, validators=[MaxValueValidator(23)], help_text="UTC."
    )
    digested_until = models.DateTimeField(default=timezone.now)

    paused_until = models.DateTimeField(default=timezone.now, help_text="Its next attempt waits for this.")
    last_error = models.CharField(max_length=500, blank=True, help_text="Cleared by the next success.")
    suspended = models.BooleanField(
        default=False, help_text="It sends nothing until an admin saves or tests it."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_channel_per_member")]

    def __str__(self) -> str:
        if self.name or self.destination:
            return self.name or f"{self.kind} to {self.destination}"
        return f"{self.kind} channel {self.id}"

    @property
    def url(self) -> str:
        return encryption.decrypt(self.encrypted_url)

    @url.setter
    def url(self, value: str) -> None:
        self.encrypted_url = encryption.encrypt(value)

    @property
    def secret(self) -> str:
        return encryption.decrypt(self.encrypted_secret)

    @secret.setter
    def secret(self, value: str) -> None:
        self.encrypted_secret = encryption.encrypt(value)

    @property
    def unreadable_credentials(self) -> list[str]:
        """Which of `url` and `secret` were encrypted with a key that the site does not have."""
        stored = {"url": self.encrypted_url, "secret": self.encrypted_secret}
        return [name for name, value in stored.items() if value and not encryption.decrypt(value)]

    @property
    def description(self) -> str:
        """Names the channel and its project, for an operator's terminal."""
        name = self.name or self.destination
        return f"The {self.kind} channel {self.id}{f' ({name!r})' if name else ''} of {self.project.slug}"

    def resume(self) -> None:
        """Ends every wait, for an admin who has probably just mended the channel."""
        Channel.objects.filter(id=self.id).update(paused_until=timezone.now(), suspended=False)
        self.deliveries.filter(state=Delivery.State.PENDING).update(retry_at=None)

    def redact(self, text: str) -> str:
        """The text without the channel's credentials, for an error that a library or server wrote."""
        address = urlsplit(self.url)
        # Mattermost's errors quote the last part of the path, which is the secret one.
        parts = [part for part in address.path.split("/") if len(part) >= _SHORTEST_SECRET]
        path = address.path.strip("/") if parts else ""
        for secret in (self.url, self.secret, path, *parts, address.query, address.password):
            text = text.replace(secret, "[secret]") if secret else text
        return text

    @property
    def recipients(self) -> list[str]:
        return [self.user.email] if self.user else list(self.to)

    @property
    def destination(self) -> str:
        return ", ".join(self.recipients) or self.repository or urlsplit(self.url).hostname or ""


class SuiteFollower(models.Model):
    """A member's interest in a suite, which goes on covering the benchmarks that leave it."""

    suite: "models.CharField[str, str]"
    kept = models.JSONField(default=list, blank=True, help_text="Benchmarks that have left the suite.")

    class Meta:
        abstract = True

    def keep(self, benchmarks: Iterable[str]) -> None:
        self.kept = sorted({*self.kept, *benchmarks})
        self.save(update_fields=["kept"])

    @property
    def besides(self) -> str:
        """The kept benchmarks in words, to follow the suite's name."""
        if len(self.kept) > 1:
            return f", and {len(self.kept)} benchmarks that were in it"
        return f", and {self.kept[0]}, which was in it" if self.kept else ""


class Subscription(SuiteFollower):
    """What a member wants to hear of. A change must match all three fields, and an empty one matches all."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="subscriptions")
    suite = models.CharField(max_length=200, blank=True)
    benchmark = models.CharField(max_length=1000, blank=True, help_text="A name, or a pattern with * and ?.")
    device = models.CharField(max_length=200, blank=True, help_text="A device's id, model or machine.")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        suite = self.suite and f"the suite {self.suite}{self.besides}"
        what = " in ".join(filter(None, [self.benchmark, suite])) or "everything"
        return f"{what} on {self.device}" if self.device else what


class SuiteOwner(SuiteFollower):
    """The member who is assigned a suite's new alerts."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="suite_owners")
    suite = models.CharField(max_length=200)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    since = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "suite"], name="one_owner_per_suite")]


class SuiteNotice(models.Model):
    """What a move between suites has changed for an owner, a channel or a rule. Maintainers dismiss it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="suite_notices")
    text = models.TextField()

    def __str__(self) -> str:
        return self.text


class Culprit(models.Model):
    """The one commit that the lab has shown to cause a change."""

    change = models.OneToOneField(Change, models.CASCADE, primary_key=True, related_name="+")
    revision = models.CharField(
        max_length=200, default="", help_text="It may lie inside a merge or submodule."
    )
    author_email = models.CharField(max_length=254, default="", help_text="In lower case.")


class FailedBuild(models.Model):
    """A commit of a pull request that did not build on a machine."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="failed_builds")
    pull_request = models.PositiveIntegerField()
    commit = models.CharField(max_length=200, blank=True)
    machine = models.CharField(max_length=200)
    page = models.CharField(max_length=500, blank=True, help_text="The path of the job that has its log.")
    at = models.DateTimeField(default=timezone.now)


class Delivery(models.Model):
    """A message in the outbox. It is written when it is sent, so it tells what is true then.

    Announcements of several alerts go out as one message if they share their `key`.
    """

    class Kind(models.TextChoices):
        ALERT = "alert"
        FIXED = "fixed"
        RELAPSE = "relapse"
        FINDING = "finding"
        WORSE = "worse"
        ERRATIC = "erratic"
        PULL_REQUEST = "pull_request"
        DIGEST = "digest"
        TEST = "test"

    class State(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"
        CANCELLED = "cancelled"

    key = models.UUIDField(
        default=uuid.uuid4, help_text="The same in every attempt, so receivers can drop repeats."
    )
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="deliveries")
    kind = models.CharField(max_length=16, choices=Kind)
    alert = models.ForeignKey(Alert, models.CASCADE, null=True, related_name="deliveries")
    finding = models.TextField(blank=True, help_text="That of its alert when it was sent.")
    erratic = models.BooleanField(default=False, help_text="It said that the noise rose.")
    slowdown = models.FloatField(null=True, help_text="The largest that it announced, as a factor.")
    benchmark_count = models.PositiveIntegerField(null=True, help_text="How many cases it announced.")
    # A plain number, as merges and retention delete series without regard to this table.
    series_id = models.BigIntegerField(null=True, help_text="The one that its subject announced.")
    pull_request = models.PositiveIntegerField(null=True)
    since = models.DateTimeField(null=True, help_text="A digest covers the time from this to `created_at`.")
    state = models.CharField(max_length=16, choices=State, default=State.PENDING)
    attempts = models.PositiveIntegerField(default=0)
    error = models.CharField(max_length=500, blank=True)
    accepted_for = models.JSONField(default=list, help_text="The addresses that the mail server took it for.")
    refused_for = models.JSONField(default=dict, help_text="The mail server's final refusals, by address.")
    retry_at = models.DateTimeField(null=True, help_text="Later messages go ahead of it until then.")
    created_at = models.DateTimeField(default=timezone.now)
    requeued_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [models.Index(fields=["channel"], condition=models.Q(state="pending"), name="outbox")]
