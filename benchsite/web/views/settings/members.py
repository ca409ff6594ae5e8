from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from benchsite.errors import InputError
from benchsite.projects import accounts, tokens
from benchsite.projects import accounts as membership
from benchsite.projects.access import Right, right_of
from benchsite.projects.models import Membership, Project
from benchsite.web.access import page_of, project_page
from benchsite.web.forms import refusals_on, report_errors
from benchsite.web.forms.settings import MemberForm, RoleForm


@project_page(to_view=Right.ADMIN)
@never_cache
def members(request: HttpRequest, project: Project) -> HttpResponse:
    form, secret = MemberForm(request.POST or None), ""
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
        "roles": Membership.Role.choices,
        "left_tokens": tokens.left_by_former_admins(project),
    }
    return TemplateResponse(request, "web/settings/members.html", context)


@transaction.atomic
def _add(project: Project, username: str, role: str, create: bool) -> str:
    """Gives the password of a user that it created."""
    try:
        password = accounts.create(username) if create else ""
    except ValidationError as error:
        raise InputError(error.messages[0].rstrip("."), "username") from None
    membership.set_role(project, username, role)
    return password


@project_page(to_view=Right.ADMIN)
@require_POST
def change(request: HttpRequest, project: Project, membership_id: int) -> HttpResponse:
    username, form = project.memberships.get(id=membership_id).user.username, RoleForm(request.POST)
    if form.is_valid():
        with refusals_on(form):
            if "remove" in request.POST:
                membership.remove(project, username)
                return _done(request, project, f"{username} is no longer a member.")
            changed = membership.set_role(project, username, form.cleaned_data["role"])
            return _done(request, project, f"{username} is now {changed.role}.")
    report_errors(request, form)
    return redirect("members", project.slug)


def _done(request: HttpRequest, project: Project, message: str) -> HttpResponse:
    """An admin may just have stepped down."""
    messages.success(request, message)
    return (
        redirect("members", project.slug)
        if right_of(request.user, project) >= Right.ADMIN
        else redirect("projects")
    )
