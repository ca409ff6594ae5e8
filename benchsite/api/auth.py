from django.contrib.auth.models import AnonymousUser
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from benchsite.projects import tokens
from benchsite.projects.models import Token


class BearerAuthentication(BaseAuthentication):
    """A token stands for a project, not a person, so it comes as `request.auth` with no user."""

    def authenticate(self, request: Request) -> tuple[AnonymousUser, Token] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        token = tokens.find(secret.strip())
        if token is None:
            raise AuthenticationFailed("this token is unknown, expired or revoked")
        return AnonymousUser(), token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"
