"""One ladder of rights for members, tokens and the public, used by pages and API alike."""

from enum import IntEnum

from django.contrib.auth.models import AnonymousUser
from django.db.models import Q, QuerySet

from benchsite.projects.models import Membership, Project, Token, User

Visitor = User | AnonymousUser | Token


class Right(IntEnum):
    NONE = 0
    READ = 1
    UPLOAD = 2
    MAINTAIN = 3
    ADMIN = 4


_OF_SCOPE: dict[str, Right] = {
    Token.Scope.READ: Right.READ,
    Token.Scope.UPLOAD: Right.UPLOAD,
    Token.Scope.ADMIN: Right.ADMIN,
}
_OF_ROLE: dict[str, Right] = {
    Membership.Role.VIEWER: Right.READ,
    Membership.Role.MAINTAINER: Right.MAINTAIN,
    Membership.Role.ADMIN: Right.ADMIN,
}


def right_of(visitor: Visitor, project: Project) -> Right:
    return _granted(visitor, project) or (Right.READ if project.public else Right.NONE)


def may_read_logs(visitor: Visitor, project: Project) -> bool:
    """Whether the visitor may see logs and commands, which can hold passwords."""
    return (project.public and project.public_logs) or _granted(visitor, project) >= Right.READ


def is_outsider(visitor: Visitor, project: Project) -> bool:
    """Whether the visitor has neither a role in the project nor one of its tokens."""
    return _granted(visitor, project) == Right.NONE


def is_member(visitor: Visitor, project: Project) -> bool:
    return isinstance(visitor, User) and _granted(visitor, project) >= Right.READ


def members_of(project: Project) -> QuerySet[User]:
    """The active users who have a role in the project. Superusers are admins of every project."""
    has_role = Q(id__in=project.memberships.values("user")) | Q(is_superuser=True)
    return User.objects.filter(has_role, is_active=True)


def _granted(visitor: Visitor, project: Project) -> Right:
    """What a token's scope or a user's role gives, whether or not the project is public."""
    if isinstance(visitor, Token):
        if visitor.project_id == project.id:
            return _OF_SCOPE[visitor.scope]
    elif isinstance(visitor, User):
        if visitor.is_superuser:
            return Right.ADMIN
        if membership := project.memberships.filter(user=visitor).first():
            return _OF_ROLE[membership.role]
    return Right.NONE


def visible_projects(visitor: User | AnonymousUser) -> QuerySet[Project]:
    if not isinstance(visitor, User):
        return Project.objects.filter(public=True)
    if visitor.is_superuser:
        return Project.objects.all()
    return Project.objects.filter(Q(public=True) | Q(id__in=visitor.memberships.values("project")))
