"""The accounts of people whom an OpenID Connect provider vouches for."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from django.db import transaction

from benchsite.projects.models import User


class IdentityError(Exception):
    pass


def _identity(claims: Mapping[str, Any]) -> str:
    """A name or an email address can change hands, so neither ever finds an account."""
    return f"{claims['iss']} {claims['sub']}"


def account_of(claims: Mapping[str, Any], fetch_userinfo: Callable[[], Mapping[str, Any]]) -> User:
    """The account of an ID token's subject. One that has to be made is in no project."""
    if user := User.objects.filter(sso_identity=_identity(claims)).first():
        if not user.is_active:
            raise IdentityError(f"the account {user} is disabled")
        return user
    # Some providers, such as Authelia, put no name in the ID token.
    sources = [claims] if claims.get("preferred_username") else [claims, fetch_userinfo()]
    names = (source.get(claim) for claim in ("preferred_username", "email", "sub") for source in sources)
    return _create(claims, next(filter(None, names), ""))


@transaction.atomic
def _create(claims: Mapping[str, Any], wanted: object) -> User:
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
