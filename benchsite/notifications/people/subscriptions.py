"""Subscribing and unsubscribing.

Each member has one personal channel in a project, so several reasons to hear of an alert make one email.
"""

from django.conf import settings
from django.core import signing
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse

from benchsite.errors import InputError
from benchsite.notifications.filters import matches
from benchsite.notifications.models import Channel, Subscription
from benchsite.projects import addresses
from benchsite.projects.models import Project, User
from benchsite.results.models import Series

MOST = 100
_SALT = "unsubscribe"


def channel_of(project: Project, user: User) -> Channel:
    return project.channels.get_or_create(user=user, defaults={"kind": "email"})[0]


def of(project: Project, user: User) -> QuerySet[Subscription]:
    return Subscription.objects.filter(channel__project=project, channel__user=user).order_by("id")


@transaction.atomic
def subscribe(project: Project, user: User, suite: str, benchmark: str, device: str) -> bool:
    """Also turns the user's emails back on. Gives whether the subscription is new."""
    project.lock()
    _require_a_match(project, suite, benchmark, device)
    if of(project, user).count() >= MOST:
        raise InputError(f"you have {MOST} subscriptions already; use a pattern for several benchmarks")
    channel = channel_of(project, user)
    set_unsubscribed(channel, False)
    return channel.subscriptions.get_or_create(suite=suite, benchmark=benchmark, device=device)[1]


def _require_a_match(project: Project, suite: str, benchmark: str, device: str) -> None:
    """A misspelt name would otherwise be a subscription that never says anything."""
    series = Series.objects.filter(testbed__project=project)
    if suite and not (series := series.filter(suite=suite)).exists():
        raise InputError("this project has no such suite", "suite")
    if benchmark and not matches([benchmark], *series.values_list("benchmark", flat=True).distinct()):
        raise InputError(f"no benchmark{' of that suite' * bool(suite)} matches it", "benchmark")
    if device and not matches([device], *device_names(project)):
        raise InputError("no device's id, model or machine matches it", "device")
    place = [f"testbed__device__{name}" for name in ("key", "model", "machine__name")]
    if device and not any(
        matches([device], *names) and matches([benchmark or "*"], name)
        for name, *names in series.values_list("benchmark", *place).distinct()
    ):
        raise InputError("that device has measured none of these benchmarks", "device")


def device_names(project: Project) -> list[str]:
    rows = project.testbeds.values_list("device__model", "device__machine__name", "device__key").distinct()
    return sorted({name for row in rows for name in row if name})


def set_unsubscribed(channel: Channel, unsubscribed: bool) -> None:
    """Stops or resumes all of a member's emails. Those that wait are dropped when their turn comes."""
    Channel.objects.filter(id=channel.id).update(unsubscribed=unsubscribed, suspended=False, last_error="")


def unsubscribe_link(channel: Channel) -> str:
    """A link that needs no login. A channel that an admin set up leads to the page of subscriptions."""
    if channel.user_id is None:
        return settings.BASE_URL + reverse("subscriptions", args=[channel.project.slug])
    token = signing.Signer(salt=_SALT).sign_object([channel.project_id, channel.user_id])
    return settings.BASE_URL + reverse("unsubscribe", args=[token])


def channel_for(token: str) -> Channel | None:
    try:
        project_id, user_id = signing.Signer(salt=_SALT).unsign_object(token)
    except signing.BadSignature:
        return None
    return Channel.objects.filter(project=project_id, user=user_id).select_related("project").first()


def shared_channels_with(project: Project, user: User, *, unproven: bool = False) -> dict[Channel, set[str]]:
    """The email channels in which an admin has listed addresses of the user, with those addresses."""
    channels = project.channels.filter(kind="email", user=None).order_by("id")
    own = addresses.belonging_to(user, {one for channel in channels for one in channel.to}, unproven=unproven)
    return {channel: listed for channel in channels if (listed := own.intersection(channel.to))}


@transaction.atomic
def leave(channel: Channel, listed: set[str]) -> None:
    """Takes the addresses off a shared channel. Admins are shown one that is left without any."""
    # Two people may leave at once, and neither may write the other's address back.
    channel = Channel.objects.select_for_update().get(id=channel.id)
    channel.to = [one for one in channel.to if one not in listed]
    channel.last_error = channel.last_error if channel.to else Channel.NO_ADDRESS
    channel.save(update_fields=["to", "last_error"])


def end_access(project: Project, user: User, for_good: bool, **_: object) -> None:
    """Receives `access_ended`. A deactivated user keeps their own settings, in case they come back."""
    for channel, listed in shared_channels_with(project, user, unproven=True).items():
        leave(channel, listed)
    if for_good:
        project.channels.filter(user=user).delete()
        project.suite_owners.filter(user=user).delete()


def alike(subscription: Subscription, **changes: str) -> QuerySet[Subscription]:
    """Its member's subscriptions that name the same, but for the changes."""
    return Subscription.objects.filter(**_terms(subscription) | changes)


def copy(subscription: Subscription, **changes: str) -> Subscription:
    """Subscribes its member to the same but for the changes, as from the same time."""
    made = alike(subscription, **changes).first() or Subscription(**_terms(subscription) | changes)
    made.created_at = min(made.created_at, subscription.created_at)
    made.save()
    made.keep(subscription.kept)
    return made


def _terms(subscription: Subscription) -> dict[str, object]:
    return {name: getattr(subscription, name) for name in ("channel_id", "suite", "benchmark", "device")}


def follow_rename(project: Project, field: str, old: str, new: str, *, keep: bool) -> None:
    """Has whoever heard of the old `benchmark` or `device` hear of the new. `keep` keeps the old name too."""
    subscribed = Subscription.objects.filter(channel__project=project)
    if field == "benchmark":
        for follower in [*subscribed.exclude(kept=[]), *project.suite_owners.exclude(kept=[])]:
            if old in follower.kept:
                follower.kept = [one for one in follower.kept if keep or one != old]
                follower.keep([new])
    for one in subscribed.exclude(**{field: ""}):
        named = getattr(one, field)
        if named == old or (matches([named], old) and not matches([named], new)):
            copy(one, **{field: new})
        if named == old and not keep:
            one.delete()
