"""Users: creating them, their membership of projects, and their single sign-on."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils.crypto import get_random_string

from benchsite.errors import InputError
from benchsite.projects import tokens
from benchsite.projects.models import Membership, Project, User


def create(name: str, superuser: bool = False) -> str:
    """Gives the new user's password."""
    user = User(username=name, is_superuser=superuser)
    user.full_clean(exclude=["password"])
    return reset_password(user)


def create_first_admin() -> str | None:
    """Gives the password of the superuser `admin`, if the site had no users and this call made it."""
    try:
        return None if User.objects.exists() else create("admin", superuser=True)
    except (ValidationError, IntegrityError):
        # Another host that started at the same moment has made it.
        return None


def reset_password(user: User) -> str:
    password = get_random_string(20)
    user.set_password(password)
    user.save()
    return password


@transaction.atomic
def set_role(project: Project, username: str, role: str) -> Membership:
    user = User.objects.filter(username=username).first()
    if user is None:
        raise InputError("there is no user of that name", "username")
    if role != Membership.Role.ADMIN:
        _keep_an_admin(project, user)
    return project.memberships.update_or_create(user=user, defaults={"role": role})[0]


@transaction.atomic
def remove(project: Project, username: str, revoke_tokens: bool = False) -> None:
    membership = project.memberships.get(user__username=username)
    _keep_an_admin(project, membership.user)
    membership.delete()
    if revoke_tokens:
        tokens.revoke_made_by(project, username)


def _keep_an_admin(project: Project, leaving: User) -> None:
    project.lock()
    if list(project.memberships.filter(role=Membership.Role.ADMIN).values_list("user", flat=True)) == [
        leaving.id
    ]:
        raise InputError(f"{leaving} is the last admin: make another first", "role")


class IdentityError(Exception):
    pass


def _identity(claims: Mapping[str, Any]) -> str:
    """The issuer and subject. A name or an email address can change hands, so neither finds an account."""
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
    """Switches an account to single sign-on. Its password goes, so that the provider alone decides."""
    if other := User.objects.filter(sso_identity=_identity(claims)).exclude(id=user.id).first():
        raise IdentityError(f"that identity belongs to the account {other}")
    user.sso_identity = _identity(claims)
    user.set_unusable_password()
    user.save()
    return user
