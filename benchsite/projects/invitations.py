"""Inviting people to a project by email."""

import hashlib
import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from benchsite.errors import InputError
from benchsite.projects import addresses, mail
from benchsite.projects.access import Right, Visitor, right_of
from benchsite.projects.models import Invitation, Membership, Project, Token, User

LIFETIME = timedelta(days=7)


def standing() -> QuerySet[Invitation]:
    """Those that can be accepted. An admin who leaves or steps down cannot come back by one of their own."""
    is_admin = Q(
        invited_by__memberships__project=F("project"), invited_by__memberships__role=Membership.Role.ADMIN
    )
    may_invite = Q(invited_by__is_active=True) & (Q(invited_by__is_superuser=True) | is_admin)
    return Invitation.objects.filter(
        Q(invited_by=None) | may_invite, expires_at__gt=timezone.now()
    ).distinct()


def invite(project: Project, email: str, role: str, by: Visitor | None = None) -> Invitation:
    """Mails the link, which replaces any earlier one to that address. No `by` means the command line."""
    if member := addresses.holders(email).filter(memberships__project=project).first():
        raise InputError(f"{member} has that address, and is a member already", "email")
    maker = by.created_by if isinstance(by, Token) else by
    if isinstance(maker, User) and not (maker.is_active and right_of(maker, project) >= Right.ADMIN):
        raise InputError(f"{maker}, who made this token, is no longer an admin, so it cannot invite anyone")
    secret = secrets.token_urlsafe(24)
    invitation = Invitation(
        project=project,
        email=email,
        role=role,
        digest=_digest(secret),
        invited_by_id=getattr(maker, "pk", None),
        expires_at=timezone.now() + LIFETIME,
    )
    invitation.full_clean(exclude=["invited_by"])
    context = {"invitation": invitation, "path": reverse("invitation", args=[secret])}
    # First, so that an invitation is never listed that nobody was sent.
    mail.send(email, "projects/invitation.txt", context)
    with transaction.atomic():
        project.invitations.filter(Q(email__iexact=email) | Q(expires_at__lte=timezone.now())).delete()
        invitation.save()
    return invitation


def find(secret: str) -> Invitation | None:
    return standing().filter(digest=_digest(secret)).select_related("project").first()


@transaction.atomic
def accept(invitation: Invitation, user: User) -> Membership:
    """Makes the user a member, and saves one who is new. A member keeps the role that they have."""
    if not Invitation.objects.filter(id=invitation.id).delete()[0]:
        raise InputError("this invitation has been used or withdrawn")
    if user.pk is None:
        user.save()
    addresses.adopt(user, invitation.email)
    return invitation.project.memberships.get_or_create(user=user, defaults={"role": invitation.role})[0]


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
