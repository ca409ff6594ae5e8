from django.contrib.auth.models import AnonymousUser
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, Throttled
from rest_framework.request import Request

from benchsite.lab.stoppages.attempts import note_dead_token
from benchsite.projects import attempts, tokens
from benchsite.projects.models import Token

_BAD_TOKEN = "this token is unknown, expired or revoked"


class TooManyBadTokens(Throttled):
    """The challenge tells clients that waiting will not help this token."""

    default_detail = f"{_BAD_TOKEN}, and too many such have come from this address."
    auth_header = "Bearer"


class BearerAuthentication(BaseAuthentication):
    """Accepts a project's token. It stands for no user, so it comes as `request.auth`."""

    def authenticate(self, request: Request) -> tuple[AnonymousUser, Token] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        token = tokens.find(secret.strip())
        if token is None:
            try:
                attempts.count_bad_token(attempts.address_of(request.META))
            except attempts.TooManyAttemptsError as error:
                raise TooManyBadTokens(error.seconds) from None
            # A collector sends its branch first, and stops at the first refusal.
            uploading = request.method == "POST" and request.path.endswith(("/runs/", "/commits/"))
            if uploading and (dead := tokens.find_any(secret.strip())):
                note_dead_token(dead)
            raise AuthenticationFailed(_BAD_TOKEN)
        return AnonymousUser(), token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"
