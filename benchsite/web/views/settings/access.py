"""Who has access to a project: its members and its tokens."""

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.template.response import TemplateResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from benchsite.errors import InputError
from benchsite.projects import accounts, invitations, tokens
from benchsite.projects.access import Right, right_of
from benchsite.projects.models import Membership, Project
from benchsite.web.access import page_of, project_page
from benchsite.web.forms import (
    MemberForm,
    RoleChangeForm,
    TokenForm,
    TokenMakerForm,
    refusals_on,
    report_errors,
)
from benchsite.web.forms.people import InvitationForm


@project_page(to_view=Right.ADMIN)
@never_cache
def members(request: HttpRequest, project: Project) -> HttpResponse:
    if "withdraw" in request.POST:
        return _withdraw(request, project)
    inviting = "email" in request.POST
    invitation_form = InvitationForm(request.POST if inviting else None, auto_id="invitation_%s")
    if invitation_form.is_valid():
        with refusals_on(invitation_form):
            sent = invitations.invite(project, by=request.user, **invitation_form.cleaned_data)
            return _done(request, project, f"An invitation was sent to {sent.email}.")
    form, secret = MemberForm(None if inviting else request.POST or None), ""
    if form.is_valid():
        with refusals_on(form):
            secret = _add(project, **form.cleaned_data)
            if not secret:
                return _done(request, project, "Added.")
            form = MemberForm()
    context = {
        "form": form,
        "secret": secret,
        "page": page_of(request, project.memberships.select_related("user").order_by("user__username"), 100),
        "invitation_form": invitation_form,
        "invited": invitations.standing().filter(project=project).order_by("email"),
        "can_mail": settings.EMAIL_CONFIGURED or inviting,
        "roles": Membership.Role.choices,
        "left_tokens": tokens.left_by_former_admins(project),
    }
    return TemplateResponse(request, "web/settings/members.html", context)


def _withdraw(request: HttpRequest, project: Project) -> HttpResponse:
    for one in project.invitations.all():
        if str(one.id) == request.POST["withdraw"]:
            one.delete()
            return _done(request, project, f"The invitation of {one.email} is withdrawn.")
    messages.warning(request, "That invitation had been accepted, replaced or withdrawn already.")
    return redirect("members", project.slug)


@transaction.atomic
def _add(project: Project, username: str, role: str, create: bool) -> str:
    """Gives the password of a user that it created."""
    try:
        password = accounts.create(username) if create else ""
    except ValidationError as error:
        raise InputError(error.messages[0].rstrip("."), "username") from None
    accounts.add(project, username, role)
    return password


@project_page(to_view=Right.ADMIN)
@require_POST
def change(request: HttpRequest, project: Project, membership_id: int) -> HttpResponse:
    membership = project.memberships.get(id=membership_id)
    user, form = membership.user, RoleChangeForm(request.POST, initial={"role": membership.role})
    username = user.username
    if form.is_valid():
        with refusals_on(form):
            if "active" in request.POST:
                accounts.set_active(user, request.POST["active"] == "yes", request.user)
                return _done(
                    request, project, f"{user} is {'activated' if user.is_active else 'deactivated'}."
                )
            if "remove" in request.POST:
                accounts.remove(project, username, by=request.user)
                return _done(request, project, f"{username} is no longer a member.")
            changed = accounts.set_role(project, username, form.cleaned_data["role"], request.user)
            return _done(request, project, f"{username} is now {changed.role}.")
    report_errors(request, form)
    return redirect("members", project.slug)


def _done(request: HttpRequest, project: Project, message: str) -> HttpResponse:
    """Reports success, and leaves the settings if the admin has just stepped down."""
    messages.success(request, message)
    return (
        redirect("members", project.slug)
        if right_of(request.user, project) >= Right.ADMIN
        else redirect("projects")
    )


@project_page(to_view=Right.ADMIN)
@never_cache
def token_list(request: HttpRequest, project: Project) -> HttpResponse:
    """Lists and issues tokens. A new secret is rendered at once, as a redirect would need a cookie for it."""
    if "created_by" in request.POST:
        return _revoke_made_by(request, project)
    form, secret = TokenForm(request.POST or None), ""
    if form.is_valid():
        with refusals_on(form):
            scope, name, days = (form.cleaned_data[field] for field in ("scope", "name", "days"))
            _, secret = tokens.issue(project, scope, name, tokens.expiry(days), request.user)
            form = TokenForm()
    listed = project.tokens.select_related("created_by").order_by(
        F("revoked_at").desc(nulls_first=True), "-id"
    )
    context = {
        "form": form,
        "secret": secret,
        "page": page_of(request, listed, 100),
        "now": timezone.now(),
        "left_tokens": tokens.left_by_former_admins(project),
    }
    return TemplateResponse(request, "web/settings/tokens.html", context)


@project_page(to_view=Right.ADMIN)
@require_POST
def revoke(request: HttpRequest, project: Project, token_id: int) -> HttpResponse:
    tokens.revoke(project.tokens.get(id=token_id))
    messages.success(request, "Revoked.")
    return redirect("tokens", project.slug)


def _revoke_made_by(request: HttpRequest, project: Project) -> HttpResponse:
    form = TokenMakerForm(request.POST)
    if form.is_valid():
        with refusals_on(form):
            count = tokens.revoke_made_by(project, form.cleaned_data["created_by"])
            messages.success(request, f"Revoked {count} token{pluralize(count)}.")
    report_errors(request, form)
    return redirect("tokens", project.slug)
