"""Who is in a project, as its admins may change it."""

from django.db import transaction

from benchsite.projects import tokens
from benchsite.projects.models import Membership, Project, User
from benchsite.runs import DocumentError


@transaction.atomic
def set_role(project: Project, username: str, role: str) -> Membership:
    user = User.objects.filter(username=username).first()
    if user is None:
        raise DocumentError("there is no user of that name", "username")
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
        raise DocumentError(f"{leaving} is the last admin: make another first", "role")
