from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.template.response import TemplateResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from benchsite.projects import tokens as keyring
from benchsite.projects.access import Right
from benchsite.projects.models import Project
from benchsite.web.access import page_of, project_page
from benchsite.web.forms import refusals_on, report_errors
from benchsite.web.forms.settings import TokenForm, TokenMakerForm


@project_page(to_view=Right.ADMIN)
@never_cache
def tokens(request: HttpRequest, project: Project) -> HttpResponse:
    """A new secret is rendered at once, since a redirect would have to carry it in a cookie."""
    if "created_by" in request.POST:
        return _revoke_made_by(request, project)
    form, secret = TokenForm(request.POST or None), ""
    if form.is_valid():
        with refusals_on(form):
            scope, name, days = (form.cleaned_data[field] for field in ("scope", "name", "days"))
            _, secret = keyring.issue(project, scope, name, keyring.expiry(days), request.user)
            form = TokenForm()
    listed = project.tokens.select_related("created_by").order_by(
        F("revoked_at").desc(nulls_first=True), "-id"
    )
    context = {
        "form": form,
        "secret": secret,
        "page": page_of(request, listed, 100),
        "now": timezone.now(),
        "left_tokens": keyring.left_by_former_admins(project),
    }
    return TemplateResponse(request, "web/settings/tokens.html", context)


@project_page(to_view=Right.ADMIN)
@require_POST
def revoke(request: HttpRequest, project: Project, token_id: int) -> HttpResponse:
    keyring.revoke(project.tokens.get(id=token_id))
    messages.success(request, "Revoked.")
    return redirect("tokens", project.slug)


def _revoke_made_by(request: HttpRequest, project: Project) -> HttpResponse:
    form = TokenMakerForm(request.POST)
    if form.is_valid():
        with refusals_on(form):
            count = keyring.revoke_made_by(project, form.cleaned_data["created_by"])
            messages.success(request, f"Revoked {count} token{pluralize(count)}.")
    report_errors(request, form)
    return redirect("tokens", project.slug)
