"""A member's own emails about a project, and the link in each that stops them."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from benchsite.notifications.people import owners, subscriptions
from benchsite.projects.access import Right, is_member
from benchsite.projects.models import Project, User
from benchsite.web.access import project_page, user_of
from benchsite.web.forms import refusals_on
from benchsite.web.forms.people import SubscriptionForm
from benchsite.web.problems import dead_link, to_login


@project_page(to_post=Right.READ)
def own(request: HttpRequest, project: Project) -> HttpResponse:
    if not request.user.is_authenticated:
        return to_login(request)
    if not is_member(request.user, project):
        raise PermissionDenied
    user = user_of(request)
    if request.POST.keys() & {"remove", "leave", "emails"}:
        messages.success(request, _change(request, project, user))
        return redirect("subscriptions", project.slug)
    form = SubscriptionForm(request.POST if request.method == "POST" else None, initial=request.GET.dict())
    suites = owners.suites(project)
    choices = [("", "All suites"), *((name, name) for name in suites)]
    form.fields["suite"].widget = forms.Select(choices=choices)
    if form.is_valid():
        with refusals_on(form):
            _subscribe(request, project, user, form.cleaned_data)
            return redirect("subscriptions", project.slug)
    context = {
        "form": form,
        "suites": suites,
        "can_mail": settings.EMAIL_CONFIGURED,
        "channel": project.channels.filter(user=user).first(),
        "subscriptions": subscriptions.of(project, user),
        "owned": project.suite_owners.filter(user=user).order_by("suite"),
        "shared": subscriptions.shared_channels_with(project, user),
        "devices": subscriptions.device_names(project),
    }
    return TemplateResponse(request, "web/people/subscriptions.html", context)


def _subscribe(request: HttpRequest, project: Project, user: User, fields: dict[str, str]) -> None:
    if not subscriptions.subscribe(project, user, **fields):
        messages.info(request, "You had that subscription already.")
    elif settings.EMAIL_CONFIGURED and user.email:
        messages.success(request, f"Subscribed. New alerts go to {user.email}.")
    else:
        messages.warning(request, "The subscription is kept, but no email can be sent to you yet.")


def _change(request: HttpRequest, project: Project, user: User) -> str:
    """Does what the pressed button asks for, and says what now holds."""
    if "remove" in request.POST:
        for one in subscriptions.of(project, user):
            if str(one.id) == request.POST["remove"]:
                one.delete()
        return "That subscription has ended."
    if "leave" in request.POST:
        for channel, listed in subscriptions.shared_channels_with(project, user).items():
            if str(channel.id) == request.POST["leave"]:
                subscriptions.leave(channel, listed)
        return "Your address is off that channel."
    is_off = request.POST["emails"] == "off"
    subscriptions.set_unsubscribed(subscriptions.channel_of(project, user), is_off)
    return f"Your own emails about this project are turned {'off' if is_off else 'on'}."


# A mail program posts to this with no cookie (RFC 8058), so the signed link is the only proof.
@csrf_exempt
@never_cache
def unsubscribe(request: HttpRequest, token: str) -> HttpResponse:
    """A GET only asks, because mail scanners open every link."""
    if (channel := subscriptions.channel_for(token)) is None:
        return dead_link(request, "If you still get emails, log in and open the project's subscriptions.")
    if request.method == "POST":
        subscriptions.set_unsubscribed(channel, True)
    context = {"slug": channel.project.slug, "done": channel.unsubscribed or request.method == "POST"}
    return TemplateResponse(request, "web/people/unsubscribe.html", context)
