import hashlib
import secrets
from datetime import datetime, timedelta

from django.utils import timezone

from benchsite.projects.models import Project, Token
from benchsite.storage.fixed import FixedQuery

PREFIX_LENGTH = 9
_UNREVOKED = FixedQuery(lambda digest: Token.objects.filter(digest=digest, revoked_at=None), str)
_PROJECT = FixedQuery(lambda project_id: Project.objects.filter(id=project_id), int)


def expiry(days: int | None) -> datetime | None:
    return timezone.now() + timedelta(days=days) if days else None


def issue(
    project: Project, scope: str, name: str = "", expires_at: datetime | None = None
) -> tuple[Token, str]:
    """A new token and its secret, which cannot be had again."""
    secret = f"bs_{secrets.token_hex(24)}"
    token = Token(
        project=project,
        scope=scope,
        name=name,
        expires_at=expires_at,
        prefix=secret[:PREFIX_LENGTH],
        digest=_digest(secret),
    )
    token.full_clean()
    token.save()
    return token, secret


def find(secret: str) -> Token | None:
    token = next(iter(_UNREVOKED.objects(_digest(secret))), None)
    if token is None or (token.expires_at and token.expires_at <= timezone.now()):
        return None
    (token.project,) = _PROJECT.objects(token.project_id)
    return token


def revoke(token: Token) -> None:
    Token.objects.filter(id=token.id, revoked_at=None).update(revoked_at=timezone.now())


def _digest(secret: str) -> str:
    # A fast hash is enough: the secret is 192 random bits, not a password.
    return hashlib.sha256(secret.encode()).hexdigest()
