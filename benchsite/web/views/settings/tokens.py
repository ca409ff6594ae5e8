from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from benchsite.projects import tokens as keyring
from benchsite.projects.access import Right
from benchsite.projects.models import Project
from benchsite.web.access import project_page
from benchsite.web.asking import page_of
from benchsite.web.forms.settings import TokenForm


@project_page(to_view=Right.ADMIN)
@never_cache
def tokens(request: HttpRequest, project: Project) -> HttpResponse:
    """A new secret is rendered at once, since a redirect would have to carry it in a cookie."""
    form, secret = TokenForm(request.POST or None), ""
    if form.is_valid():
        said = form.cleaned_data
        _, secret = keyring.issue(project, said["scope"], said["name"], keyring.expiry(said["days"]))
        form = TokenForm()
    listed = project.tokens.order_by(F("revoked_at").desc(nulls_first=True), "-id")
    context = {"form": form, "secret": secret, "page": page_of(request, listed, 100), "now": timezone.now()}
    return TemplateResponse(request, "web/settings/tokens.html", context)


@project_page(to_view=Right.ADMIN)
@require_POST
def revoke(request: HttpRequest, project: Project, token_id: int) -> HttpResponse:
    keyring.revoke(project.tokens.get(id=token_id))
    messages.success(request, "Revoked.")
    return redirect("tokens", project.slug)
