"""Users' email addresses. `User.email` is set only once the address is known to be theirs."""

import re
from collections.abc import Iterable

from django.conf import settings
from django.core import signing
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse

from benchsite.errors import InputError
from benchsite.projects import attempts, mail
from benchsite.projects.models import User
from benchsite.storage import locks

_SALT = "confirm an address"
_TAG = re.compile(r"\+[^@]*(?=@)")


def holders(address: str) -> QuerySet[User]:
    return User.objects.filter(~Q(email=""), email__iexact=address)


@transaction.atomic
def set_confirmed(user: User, address: str) -> None:
    """Gives the user the address, or with an empty one takes theirs away."""
    locks.take(("addresses",))
    if holders(address).exclude(id=user.id).exists():
        raise InputError("another account has that address", "email")
    user.refresh_from_db(fields=["email"])
    _remember(user, user.email)
    user.email = address
    user.save(update_fields=["email"])


def _remember(user: User, address: str) -> None:
    """Notes an address that is not the user's current one, as a channel may still list it when they leave."""
    user.refresh_from_db(fields=["other_addresses"])
    user.other_addresses = sorted({*user.other_addresses, address.lower()} - {""})
    user.save(update_fields=["other_addresses"])


def adopt(user: User, address: str) -> None:
    """Takes a proven address that no account has. A user who has one already keeps getting emails there."""
    if holders(address).exists():
        return
    if user.email:
        _remember(user, address)
    else:
        set_confirmed(user, address)


def belonging_to(user: User, listed: Iterable[str], *, unproven: bool = False) -> set[str]:
    """Those of the listed addresses that are or were the user's, in any case and with any `+tag`.

    `unproven` also counts their username. An address that another active account has now is that account's.
    """
    own = {user.email.lower(), *user.other_addresses, user.username.lower() if unproven else ""}
    spellings = {one: {one.lower(), _TAG.sub("", one.lower())} for one in listed}
    others = User.objects.filter(is_active=True).exclude(id=user.id)
    taken = {one.lower() for one in others.values_list("email", flat=True)}
    own |= {_TAG.sub("", one) for one in own} - {_TAG.sub("", one) for one in taken}
    return {one for one, spelt in spellings.items() if spelt & (own - taken) and one.lower() not in taken}


def ask_to_confirm(user: User, address: str, client: str) -> None:
    """Mails a link to the address. Until the user opens it, nothing else is sent there."""
    if not (user.is_superuser or user.memberships.exists()):
        raise InputError("you can add an address once you are a member of a project")
    attempts.count_email(client, address)
    token = signing.dumps([user.id, user.email, address], salt=_SALT)
    mail.send(address, "projects/confirm.txt", {"user": user, "path": reverse("email-confirm", args=[token])})


def awaiting(user: User, token: str) -> str | None:
    """The address that the link would confirm for this user, or None if it is another's or out of date."""
    try:
        user_id, former, address = signing.loads(token, salt=_SALT, max_age=settings.PASSWORD_RESET_TIMEOUT)
    except signing.BadSignature:
        return None
    return str(address) if user_id == user.id and user.email in (former, address) else None
