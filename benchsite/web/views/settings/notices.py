"""Dismissing the notices that tell maintainers what a move between suites has changed."""

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from benchsite.projects.access import Right
from benchsite.projects.models import Project
from benchsite.web.access import project_page


@project_page(to_view=Right.MAINTAIN, to_post=Right.MAINTAIN)
@require_POST
def dismiss(request: HttpRequest, project: Project) -> HttpResponse:
    """Deletes only those that the page showed. One that a colleague has dismissed is no error."""
    shown = request.POST.getlist("id")
    ids = [one for one in project.suite_notices.values_list("id", flat=True) if str(one) in shown]
    project.suite_notices.filter(id__in=ids).delete()
    back = request.POST.get("next", "")
    is_safe = back.startswith("/") and url_has_allowed_host_and_scheme(back, None)
    return HttpResponseRedirect(back if is_safe else project.get_absolute_url())
