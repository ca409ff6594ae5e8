"""Users: creating them, their membership of projects, and their single sign-on."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Q
from django.dispatch import Signal
from django.utils.crypto import get_random_string

from benchsite.errors import InputError
from benchsite.projects import addresses, attempts, tokens
from benchsite.projects.access import Visitor
from benchsite.projects.models import Membership, Project, Token, User, spellings

# Sent with `project`, `user` and `for_good`, which is false for a user who is only deactivated.
access_ended = Signal()


def named(name: str) -> User | None:
    """The user of that name, or else the only one whose name differs from it in case."""
    if user := User.objects.filter(username=name).first():
        return user
    alike = spellings(User, "username", name)
    return User.objects.get(username=alike[0]) if len(alike) == 1 else None


def create(name: str, superuser: bool = False) -> str:
    """Gives the new user's password."""
    user = User(username=name, is_superuser=superuser)
    user.full_clean(exclude=["password"])
    return reset_password(user)


def has_a_superuser() -> bool:
    return User.objects.filter(is_superuser=True).exists()


def create_first_admin() -> str | None:
    """Gives the password of the superuser `admin`, if the site had no superuser and this call made it."""
    try:
        return None if has_a_superuser() else create("admin", superuser=True)
    except (ValidationError, IntegrityError):
        # Another host that started at the same moment has made it, or an ordinary user has the name.
        return None


def reset_password(user: User) -> str:
    password = get_random_string(20)
    user.set_password(password)
    user.save()
    attempts.forgive(user.username)
    return password


def _existing(username: str) -> User:
    if user := named(username):
        return user
    raise InputError("there is no user of that name", "username")


@transaction.atomic
def add(project: Project, username: str, role: str) -> Membership:
    """Adds someone who is no member yet."""
    membership, is_new = project.memberships.get_or_create(user=_existing(username), defaults={"role": role})
    if not is_new:
        raise InputError(f"that is a member already, with the role {membership.role}", "username")
    return membership


@transaction.atomic
def set_role(project: Project, username: str, role: str, by: Visitor | None = None) -> Membership:
    """Here and below, no `by` means the command line, which may do what a superuser may."""
    user = _existing(username)
    if role != Membership.Role.ADMIN:
        _keep_an_admin(project, user, by)
    return project.memberships.update_or_create(user=user, defaults={"role": role})[0]


@transaction.atomic
def remove(project: Project, username: str, revoke_tokens: bool = False, by: Visitor | None = None) -> None:
    membership = project.memberships.get(user=named(username))
    user = membership.user
    _keep_an_admin(project, user, by)
    membership.delete()
    _end_invitations(project, user)
    if not user.is_superuser:
        access_ended.send(Project, project=project, user=user, for_good=True)
    if revoke_tokens:
        tokens.revoke_made_by(project, user.username)


@transaction.atomic
def set_active(user: User, active: bool, by: Visitor | None = None) -> None:
    """A deactivated user cannot log in and is sent nothing. Their roles and their past work stay."""
    if user == by:
        raise InputError("you cannot deactivate yourself")
    projects, row = Project.objects.order_by("id"), User.objects.filter(id=user.id)
    if _is_above_projects(by):
        row.update(is_active=active, admins_may_activate=False)
    else:
        _require_authority_over(user, by)
        projects = projects.filter(memberships__user=user)
        for project in () if active else projects:
            _keep_an_admin(project, user, by)
        # One statement, so that it cannot overwrite what a superuser does at the same moment.
        allowed = row.filter(Q(is_active=True) | Q(admins_may_activate=True))
        if not allowed.update(is_active=active, admins_may_activate=not active) and active:
            raise InputError(f"only a superuser can activate {user}, as no project's admin deactivated them")
    user.refresh_from_db()
    for project in () if active else projects:
        _end_invitations(project, user)
        access_ended.send(Project, project=project, user=user, for_good=False)


def _end_invitations(project: Project, user: User) -> None:
    """Whoever was invited and then added by name could otherwise come back by the link."""
    invited = project.invitations.values_list("email", flat=True)
    project.invitations.filter(email__in=addresses.belonging_to(user, invited, unproven=True)).delete()


def _is_above_projects(by: Visitor | None) -> bool:
    return by is None or (isinstance(by, User) and by.is_superuser)


def _require_authority_over(user: User, by: Visitor | None) -> None:
    """An account belongs to the whole site, so one project's admin must not lock it out of another."""
    if isinstance(by, Token):
        governed = {by.project_id}
    else:
        roles = Membership.objects.filter(user=getattr(by, "pk", None), role=Membership.Role.ADMIN)
        governed = set(roles.values_list("project", flat=True))
    theirs = set(user.memberships.values_list("project", flat=True))
    if user.is_superuser or not theirs or not theirs <= governed:
        raise InputError(f"only a superuser can do that, as {user} has access beyond your projects")


def _keep_an_admin(project: Project, leaving: User, by: Visitor | None) -> None:
    project.lock()
    admins = project.memberships.filter(role=Membership.Role.ADMIN, user__is_active=True)
    if not _is_above_projects(by) and list(admins.values_list("user", flat=True)) == [leaving.id]:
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
    if spellings(User, "username", name):
        raise IdentityError(
            f"there is an account named {name} already. If it is yours, log in with its password and "
            "switch it to single sign-on on the page that your name leads to"
        )
    return User.objects.create_user(name, sso_identity=_identity(claims))


def take_address(user: User, claims: Mapping[str, Any]) -> None:
    """Gives a user without an address the one that the provider says it has verified."""
    if claims.get("email_verified") is True:
        with suppress(ValidationError):
            addresses.adopt(user, User._meta.get_field("email").clean(str(claims.get("email", "")), user))


@transaction.atomic
def link(user: User, claims: Mapping[str, Any]) -> User:
    """Switches an account to single sign-on. Its password goes, so that the provider alone decides."""
    if other := User.objects.filter(sso_identity=_identity(claims)).exclude(id=user.id).first():
        raise IdentityError(f"that identity belongs to the account {other}")
    user.sso_identity = _identity(claims)
    user.set_unusable_password()
    user.save()
    return user
