from collections.abc import Callable, Collection
from typing import TypeVar

from django.contrib.auth.models import AbstractUser
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator, URLValidator
from django.db import models
from django.urls import reverse

from benchsite.storage import locks

T = TypeVar("T")

PERCENT = [MinValueValidator(0), MaxValueValidator(1000)]


def every_branch() -> list[str]:
    return ["*"]


def spellings(model: type[models.Model], field: str, name: str) -> list[str]:
    """The stored names that differ from this one at most in case. SQLite's `iexact` knows only ASCII."""
    stored = model._default_manager.values_list(field, flat=True)
    return [one for one in stored if one.casefold() == name.casefold()]


def _refuse_other_case(row: models.Model, field: str) -> None:
    """Names that earlier releases stored in two spellings stay valid, so no constraint can check this."""
    name = getattr(row, field)
    own = type(row)._default_manager.filter(pk=row.pk).values_list(field, flat=True).first()
    if name != own and (others := [one for one in spellings(type(row), field, name) if one != own]):
        raise ValidationError({field: f"{others[0]} already exists, and differs only in case."})


class User(AbstractUser):
    sso_identity = models.TextField(
        null=True, blank=True, unique=True, help_text="The provider's issuer and subject."
    )
    other_addresses = models.JSONField(
        default=list, blank=True, help_text="Former ones, and those of accepted invitations. In lower case."
    )
    admins_may_activate = models.BooleanField(
        default=False, help_text="It was deactivated by a project's admin, and by nobody above that."
    )

    def validate_unique(self, exclude: Collection[str] | None = None) -> None:
        super().validate_unique(exclude)
        if "username" not in (exclude or ()):
            _refuse_other_case(self, "username")


class Project(models.Model):
    SETTINGS = (
        "name",
        "public",
        "public_logs",
        "default_branch",
        "tracked_branches",
        "least_effect",
        "commit_url",
        "bisect_budget",
        "silence_minutes",
    )

    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=100)
    public = models.BooleanField(default=False)
    public_logs = models.BooleanField(
        default=False, help_text="Show logs and commands to everyone who can read a public project."
    )
    default_branch = models.CharField(max_length=200, default="main")
    tracked_branches = models.JSONField(
        default=every_branch, blank=True, help_text="Patterns for the other branches that raise alerts."
    )
    least_effect = models.FloatField(default=1.0, validators=PERCENT, help_text="In percent.")
    commit_url = models.CharField(
        max_length=500,
        blank=True,
        validators=[URLValidator(["http", "https"]), RegexValidator(r"\{commit\}", "Must hold {commit}.")],
        help_text="For example https://github.com/acme/driver/commit/{commit}",
    )
    bisect_budget = models.PositiveSmallIntegerField(
        default=40, validators=[MaxValueValidator(500)], help_text="Jobs for one bisection. 0 turns them off."
    )
    silence_minutes = models.PositiveIntegerField(
        default=15,
        validators=[MinValueValidator(1), MaxValueValidator(100_000)],
        help_text="How long an agent may be silent before that raises an alert.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.slug

    def get_absolute_url(self) -> str:
        return reverse("project", args=[self.slug])

    def validate_unique(self, exclude: Collection[str] | None = None) -> None:
        super().validate_unique(exclude)
        if "slug" not in (exclude or ()):
            _refuse_other_case(self, "slug")

    def lock(self, shared: bool = False) -> None:
        """Makes other writers of this project wait until the transaction ends.

        Uploads and heartbeats hold the lock `shared`, and so run beside each other. Do not ask for the
        exclusive lock while holding the shared one, except within `with_shared_lock`.
        """
        locks.take(("project", self.id), shared=shared)

    def with_shared_lock(self, work: Callable[[], T]) -> T:
        """Does the work in one transaction. If it calls `lock()`, it starts again under that lock."""
        return locks.shared_if_possible(("project", self.id), work)


class Membership(models.Model):
    class Role(models.TextChoices):
        VIEWER = "viewer"
        MAINTAINER = "maintainer"
        ADMIN = "admin"

    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_role_per_member")]


class Token(models.Model):
    """An API token. Only a digest of its secret is kept, and `prefix` lets people recognise it."""

    class Scope(models.TextChoices):
        READ = "read"
        UPLOAD = "upload"
        ADMIN = "admin"

    project = models.ForeignKey(Project, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True)
    scope = models.CharField(max_length=16, choices=Scope)
    prefix = models.CharField(max_length=16)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    created_by = models.ForeignKey(
        User,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="tokens",
        help_text="The user who made it, or who made the token that made it.",
    )
    created_with = models.CharField(
        max_length=200,
        blank=True,
        help_text="The command line or another token, if no user made it directly.",
    )
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"token {self.name or self.prefix}"

    @property
    def maker(self) -> str:
        """Who or what made it, in words."""
        return " with ".join(str(part) for part in (self.created_by, self.created_with) if part) or "unknown"


class FailedAttempt(models.Model):
    """A wrong password or token. It is in the database so that every web server counts it."""

    address = models.CharField(max_length=64, db_index=True)
    username = models.CharField(max_length=150, blank=True, db_index=True, help_text="Blank for a token.")
    at = models.DateTimeField(auto_now_add=True)


class Submission(models.Model):
    """A form that was sent, with the site's answer, so that sending it again does not act again."""

    digest = models.CharField(max_length=64, primary_key=True, help_text="Of its address and its fields.")
    page = models.CharField(max_length=64, db_index=True, help_text="A digest of its page's CSRF token.")
    answer = models.TextField(blank=True, help_text="Encrypted. Empty while the form is being acted on.")
    at = models.DateTimeField(auto_now_add=True, db_index=True)


class FormerSlug(models.Model):
    """A slug that the project had. It leads to the project for as long as no other has taken it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="former_slugs")
    slug = models.SlugField()


class Invitation(models.Model):
    """An offer of membership that was mailed. Only a digest of the secret in its link is kept."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    email = models.EmailField()
    role = models.CharField(max_length=16, choices=Membership.Role)
    digest = models.CharField(max_length=64, unique=True)
    invited_by = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    expires_at = models.DateTimeField()
