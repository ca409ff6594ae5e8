from django.conf import settings
from django.contrib import messages
from django.db.models import Count, Max, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_POST

from benchsite.notifications import outbox
from benchsite.notifications.models import Delivery
from benchsite.projects.access import Right
from benchsite.projects.models import Project
from benchsite.web.access import project_page


@project_page(to_view=Right.ADMIN)
def channels(request: HttpRequest, project: Project) -> HttpResponse:
    listed = project.channels.annotate(
        waiting=Count("deliveries", filter=Q(deliveries__state=Delivery.State.PENDING)),
        last_sent_at=Max("deliveries__finished_at", filter=Q(deliveries__state=Delivery.State.SENT)),
    )
    context = {"channels": listed.order_by("id"), "base_url": settings.BASE_URL}
    return TemplateResponse(request, "web/channels.html", context)


@project_page(to_view=Right.ADMIN)
@require_POST
def send_test(request: HttpRequest, project: Project, channel_id: int) -> HttpResponse:
    outbox.queue_test(project.channels.get(id=channel_id))
    messages.success(request, "A test message is on its way. Reload this page to see how it went.")
    return redirect("channels", project.slug)
