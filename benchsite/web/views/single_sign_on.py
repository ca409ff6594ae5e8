"""OpenID Connect's code flow with PKCE. Authlib, of the `oidc` extra, checks the tokens."""

import logging
from collections.abc import Callable
from datetime import timedelta
from functools import cache, wraps
from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET, require_POST

from benchsite.projects import attempts, identities

log = logging.getLogger(__name__)

# After this the provider is asked again, so that someone who has left loses access within the day.
SESSION_LENGTH = timedelta(hours=12)


@cache
def _provider(issuer: str, client_id: str, client_secret: str) -> Any:
    from authlib.integrations.django_client import OAuth

    return OAuth().register(
        "provider",
        client_id=client_id,
        client_secret=client_secret,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid profile email",
            "code_challenge_method": "S256",
            "default_timeout": 10,
        },
    )


def _with_provider(view: Callable[[HttpRequest, Any], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    @wraps(view)
    def guarded(request: HttpRequest) -> HttpResponse:
        if not settings.OIDC_ISSUER:
            raise Http404
        from authlib.common.errors import AuthlibBaseError
        from joserfc.errors import JoseError

        try:
            return view(
                request, _provider(settings.OIDC_ISSUER, settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET)
            )
        except (identities.IdentityError, attempts.TooManyAttemptsError) as error:
            problem = str(error).removesuffix(".")
        except (AuthlibBaseError, JoseError, OSError) as error:
            # Anyone can write the reason into the callback's address, so it is not shown as the site's word.
            log.warning("single sign-on failed: %r", error)
            problem = "the provider refused, or could not be reached. The site's log has the reason"
        messages.error(request, f"Single sign-on failed: {problem}.")
        return redirect("password" if request.user.is_authenticated else "login")

    return guarded


@require_POST
@_with_provider
def start(request: HttpRequest, provider: Any) -> HttpResponse:
    wanted = request.POST.get("next", "")
    request.session["after_sso"] = wanted if url_has_allowed_host_and_scheme(wanted, None) else "/"
    request.session["link_sso_to"] = _proven_owner(request) if "link" in request.POST else None
    response: HttpResponse = provider.authorize_redirect(request, settings.BASE_URL + reverse("sso-callback"))
    return response


def _proven_owner(request: HttpRequest) -> int:
    """Otherwise a moment at someone's screen would be enough to take their account for good."""
    user, password = request.user, request.POST.get("password", "")
    address = attempts.address_of(request.META)
    if user.is_authenticated and attempts.limited_check(
        address, user.username, lambda: user.check_password(password)
    ):
        return user.pk
    raise identities.IdentityError("that is not the password of this account")


@require_GET
@_with_provider
def callback(request: HttpRequest, provider: Any) -> HttpResponse:
    expected = {
        "iss": {"essential": True, "values": [provider.load_server_metadata()["issuer"]]},
        "aud": {"essential": True, "values": [settings.OIDC_CLIENT_ID]},
    }
    claims = provider.authorize_access_token(request, claims_options=expected).get("userinfo")
    if not claims:
        raise identities.IdentityError("the provider sent no ID token")
    destination, to_link = request.session.pop("after_sso", "/"), request.session.pop("link_sso_to", None)
    if request.user.is_authenticated and request.user.pk == to_link:
        user = identities.link(request.user, claims)
    else:
        user = identities.account_of(claims)
    auth.login(request, user)
    request.session.set_expiry(SESSION_LENGTH)
    return HttpResponseRedirect(destination)
