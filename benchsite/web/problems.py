"""What a person is shown when a request cannot be served: a stale form, an ended session or an outage."""

import logging
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.http import url_has_allowed_host_and_scheme

log = logging.getLogger(__name__)


def came_from(request: HttpRequest) -> str:
    """The address of the page that held the form, or else that of the project or the site."""
    referrer = urlsplit(request.headers.get("Referer", "").replace("[", "%5B").replace("]", "%5D"))
    address = f"{referrer.path}?{referrer.query}".removesuffix("?")
    own = referrer.netloc in (request.get_host(), urlsplit(settings.BASE_URL).netloc)
    if own and address.startswith("/") and url_has_allowed_host_and_scheme(address, None):
        return address
    slug = request.resolver_match and request.resolver_match.kwargs.get("slug")
    return f"/projects/{slug}/" if slug else "/"


def to_login(request: HttpRequest) -> HttpResponse:
    """Leads to the login, and from there back to the page. A form's own address may have no page."""
    if request.method in ("GET", "HEAD"):
        return redirect_to_login(request.get_full_path())
    messages.error(request, "Your session had ended, so nothing was saved. Log in, and send the form again.")
    return redirect_to_login(came_from(request))


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    """The page for a form that fails the CSRF check, which mostly follows a login in another tab."""
    text = (
        "The form is from before your last login, or your browser keeps no cookies for this site. "
        "Open its page anew, and send it again."
    )
    context = {"title": "Nothing was saved", "text": text, "back": came_from(request), "detail": reason}
    return render(request, "web/problem.html", context, status=403)


def wrong_method(request: HttpRequest, allowed: str) -> HttpResponse:
    text = "This address cannot be used in that way. Go back to the page, and use its button."
    context = {"title": "Nothing was done", "text": text, "back": came_from(request)}
    response = render(request, "web/problem.html", context, status=405)
    response["Allow"] = allowed
    return response


def gone(request: HttpRequest, home: str) -> HttpResponse:
    """The answer for something that does not exist. A form's own page may have been deleted with it."""
    if request.method in ("GET", "HEAD"):
        raise Http404
    text = "What this form is about no longer exists. Somebody may have deleted it since you opened the page."
    back = came_from(request)
    context = {"title": "Nothing was done", "text": text, "home": home}
    context |= {"back": back} if urlsplit(back).path not in (request.path, home) else {}
    return render(request, "web/problem.html", context, status=404)


def dead_link(request: HttpRequest, reason: str) -> HttpResponse:
    context = {"title": "This link no longer works", "text": reason}
    return render(request, "web/problem.html", context, status=404)


def outage(request: HttpRequest, error: Exception) -> HttpResponse:
    log.warning("the database is busy or unreachable: %s", error)
    headers = {"Retry-After": "5"}
    if not wants_a_page(request):
        return refusal("the database is busy or unreachable; try again", 503, headers)
    context = {
        "title": "Try again",
        "text": "The site's database is busy or unreachable. Reload in a moment.",
    }
    # Without the request, since the page's frame would ask the database who is logged in.
    return HttpResponse(render_to_string("web/problem.html", context), status=503, headers=headers)


def wants_a_page(request: HttpRequest) -> bool:
    return not request.path.startswith("/api/")


def refusal(cause: str, status: int, headers: dict[str, str] | None = None) -> HttpResponse:
    """An error in the API's form, since the middlewares guard the API too."""
    return JsonResponse({"error": cause, "field": None}, status=status, headers=headers)
