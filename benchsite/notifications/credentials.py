"""Checking the stored credentials against the site's key, after a start or a restore."""

from benchsite.notifications import encryption
from benchsite.notifications.models import Channel

UNREADABLE = (
    "its credentials were encrypted with another secret key: give the site that key, or set them again"
)


def review() -> list[str]:
    """Moves credentials to the current key, and marks the channels that no key opens.

    Returns a line for each of those, to show to the operator.
    """
    lines = []
    for channel in Channel.objects.select_related("project").order_by("id"):
        stored = {"encrypted_url": channel.encrypted_url, "encrypted_secret": channel.encrypted_secret}
        unedited = Channel.objects.filter(id=channel.id, **stored)
        if channel.unreadable_credentials:
            unedited.update(last_error=UNREADABLE)
            lines.append(f"{channel.description}: {UNREADABLE}.")
        elif channel.last_error == UNREADABLE:
            unedited.update(last_error="")
        current = {name: encryption.with_current_key(value) for name, value in stored.items()}
        if current != stored:
            unedited.update(**current)
    return lines
