"""The accounts of people whom an OpenID Connect provider vouches for."""

import re
from collections.abc import Mapping
from typing import Any

from django.db import transaction

from benchsite.projects.models import User


class IdentityError(Exception):
    pass


def _identity(claims: Mapping[str, Any]) -> str:
    """A name or an email address can change hands, so neither ever finds an account."""
    return f"{claims['iss']} {claims['sub']}"


@transaction.atomic
def account_of(claims: Mapping[str, Any]) -> User:
    """A new account is in no project."""
    if user := User.objects.filter(sso_identity=_identity(claims)).first():
        if not user.is_active:
            raise IdentityError(f"the account {user} is disabled")
        return user
    wanted = claims.get("preferred_username") or claims.get("email") or claims["sub"]
    name = User.normalize_username(re.sub(r"[^\w.@+-]", "-", str(wanted)))[:150]
    if User.objects.filter(username__iexact=name).exists():
        raise IdentityError(
            f"there is an account named {name} already. If it is yours, log in with its password and "
            "switch it to single sign-on on the page that your name leads to"
        )
    return User.objects.create_user(name, sso_identity=_identity(claims))


@transaction.atomic
def link(user: User, claims: Mapping[str, Any]) -> User:
    """The password goes, so that whoever the provider no longer knows cannot log in."""
    if other := User.objects.filter(sso_identity=_identity(claims)).exclude(id=user.id).first():
        raise IdentityError(f"that identity belongs to the account {other}")
    user.sso_identity = _identity(claims)
    user.set_unusable_password()
    user.save()
    return user
