"""Access that a site has taken away since a backup, which restoring that backup must not give back."""

from collections.abc import Iterator
from typing import TypeVar

from django.db import connection
from django.db.models import Model

from benchsite.notifications.models import Channel, Delivery
from benchsite.operations import archive, tables
from benchsite.projects.models import Membership, Project, Token, User
from benchsite.results.models import Run

M = TypeVar("M", bound=Model)

_READ = (Channel, Membership, Project, Token, User)
_DESTINATION = ("to", "repository", "url", "secret", "unsubscribed")


class LiveSite:
    """What the site held just before a restore. Make it in the restore's transaction."""

    def __init__(self, backup: archive.Manifest) -> None:
        if connection.vendor == "postgresql":
            # Otherwise a revocation could be committed between reading these and emptying them.
            names = ", ".join(model._meta.db_table for model in _READ)
            connection.cursor().execute(f"LOCK {names} IN EXCLUSIVE MODE")
        self._last_ids = {model: tables.last_id(model) for model in (*_READ, Run)}
        # Ids only grow. A standby that is given a newer backup has lower ones, and its passwords are older.
        self._is_later = all(
            self._last_ids[model] >= backup.tables[model._meta.db_table].last_id
            for model in (Project, Run, Token, User)
        )
        self._revoked = list(Token.objects.exclude(revoked_at=None))
        self._users = list(User.objects.all())
        self._projects = list(Project.objects.all())
        self._roles = {(one.project_id, one.user_id): one.role for one in Membership.objects.all()}
        self._channels = list(Channel.objects.all())
        sent = Delivery.objects.filter(state=Delivery.State.SENT, finished_at__gte=backup.made_at)
        self._sent = list(sent)

    def apply(self) -> list[str]:
        """Takes the same access away from the restored data. Returns a line for each change."""
        lines = list(self._revoke_tokens())
        if self._is_later:
            users = _same_rows(self._users, User, "date_joined")
            projects = _same_rows(self._projects, Project, "created_at")
            project_ids = [project.id for project, _ in projects]
            self._keep_later_tokens_revoked(project_ids)
            lines += _keep_logins(users)
            lines += _keep_private(projects)
            lines += self._keep_roles(project_ids, [user.id for user, _ in users])
            lines += self._keep_channels(project_ids)
            self._mark_sent()
        return lines

    def _revoke_tokens(self) -> Iterator[str]:
        for live in self._revoked:
            if Token.objects.filter(digest=live.digest, revoked_at=None).update(revoked_at=live.revoked_at):
                yield f"The token {live.prefix} stays revoked."

    def _keep_later_tokens_revoked(self, project_ids: list[int]) -> None:
        """Keeps the revoked tokens that this backup lacks, in case a newer one is restored next."""
        for live in self._revoked:
            if live.project_id in project_ids and not Token.objects.filter(digest=live.digest).exists():
                live.created_by = User.objects.filter(id=live.created_by_id or 0).first()
                live.pk = None
                live.save_base(raw=True)

    def _keep_roles(self, project_ids: list[int], user_ids: list[int]) -> Iterator[str]:
        known = Membership.objects.filter(project__in=project_ids, id__lte=self._last_ids[Membership])
        rank = Membership.Role.values.index
        for restored in known.select_related("project", "user"):
            role = self._roles.get((restored.project_id, restored.user_id))
            if restored.user_id not in user_ids:
                continue
            if role is None:
                restored.delete()
                yield f"{restored.user.username} stays removed from {restored.project}."
            elif rank(role) < rank(restored.role):
                Membership.objects.filter(id=restored.id).update(role=role)
                yield f"{restored.user.username} stays {role} of {restored.project}."

    def _keep_channels(self, project_ids: list[int]) -> Iterator[str]:
        """Keeps the channels' current destinations. A removed one comes back, but suspended."""
        surviving = _same_rows(self._channels, Channel, "created_at")
        for restored, live in surviving:
            changed = [name for name in _DESTINATION if getattr(live, name) != getattr(restored, name)]
            if changed and not live.unreadable_credentials:
                for name in changed:
                    setattr(restored, name, getattr(live, name))
                restored.save()
                yield f"{restored.description} keeps its current destination and credentials."
        active = [live.id for _, live in surviving if not live.suspended]
        known = Channel.objects.filter(project__in=project_ids, id__lte=self._last_ids[Channel])
        for restored in known.exclude(id__in=active):
            restored.suspended, restored.last_error = True, Channel.SUSPENDED
            restored.save()
            yield f"{restored.description}: {Channel.SUSPENDED}."

    def _mark_sent(self) -> None:
        """Marks as sent the messages that were waiting at the time of the backup and have gone out since."""
        sent = {(live.id, live.key): live for live in self._sent}
        for restored in Delivery.objects.filter(state=Delivery.State.PENDING):
            if live := sent.get((restored.id, restored.key)):
                live.alert_id = restored.alert_id
                live.save()


def _same_rows(live: list[M], model: type[M], born: str) -> list[tuple[M, M]]:
    """Each restored row with the live one that it became. Another site's rows share only their ids."""
    by_identity = {(row.pk, getattr(row, born)): row for row in live}
    pairs = (
        (row, by_identity.get((row.pk, getattr(row, born)))) for row in model._base_manager.order_by("pk")
    )
    return [(restored, later) for restored, later in pairs if later is not None]


def _keep_logins(users: list[tuple[User, User]]) -> Iterator[str]:
    for restored, live in users:
        row = User.objects.filter(id=restored.id)
        if (restored.password, restored.sso_identity) != (live.password, live.sso_identity):
            if live.sso_identity:
                User.objects.filter(sso_identity=live.sso_identity).update(sso_identity=None)
            row.update(password=live.password, sso_identity=live.sso_identity)
            yield f"{restored.username} keeps their current password or single sign-on."
        if restored.email != live.email:
            row.update(email=live.email)
            yield f"{restored.username} keeps their current email address."
        row.update(other_addresses=sorted({*restored.other_addresses, *live.other_addresses}))
        if restored.is_active and not live.is_active:
            row.update(is_active=False, admins_may_activate=live.admins_may_activate)
            yield f"{restored.username} stays disabled."
        elif not (live.is_active or live.admins_may_activate):
            row.update(admins_may_activate=False)
        if restored.is_superuser and not live.is_superuser:
            row.update(is_superuser=False)
            yield f"{restored.username} stays an ordinary user."


def _keep_private(projects: list[tuple[Project, Project]]) -> Iterator[str]:
    for restored, live in projects:
        row = Project.objects.filter(id=restored.id)
        if restored.public and not live.public:
            row.update(public=False)
            yield f"The project {restored} stays private."
        if restored.public_logs and not live.public_logs:
            row.update(public_logs=False)
            yield f"The logs of {restored} stay private."
