"""What every page of a project shares: its access check, its query parameters and its paging."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar

from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist, PermissionDenied
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse

from benchsite.contract.queries import read_query
from benchsite.errors import InputError
from benchsite.projects import slugs
from benchsite.projects.access import Right, is_member, may_read_logs, right_of
from benchsite.projects.models import User
from benchsite.scheduling.enqueue import enqueue
from benchsite.web.problems import gone, to_login

View = Callable[..., HttpResponse]

T = TypeVar("T")


def project_page(to_view: Right = Right.READ, to_post: Right = Right.ADMIN) -> Callable[[View], View]:
    """Turn the slug into the project, if the visitor may. A private project looks like a missing one."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, slug: str, **arguments: Any) -> HttpResponse:
            project = slugs.find(slug)
            right = right_of(request.user, project) if project else Right.NONE
            reading = request.method in ("GET", "HEAD")
            if project is None or right < (to_view if reading else to_post):
                if not request.user.is_authenticated:
                    return to_login(request)
                raise PermissionDenied if right else Http404
            if reading and project.slug != slug:
                moved = request.get_full_path().replace(f"/projects/{slug}/", project.get_absolute_url(), 1)
                return HttpResponseRedirect(moved)
            try:
                response = view(request, project, **arguments)
            except ObjectDoesNotExist:
                return gone(request, project.get_absolute_url())
            except InputError as error:
                response = TemplateResponse(request, "400.html", {"problem": str(error)}, status=400)
            if not reading:
                enqueue(project)
            if isinstance(response, TemplateResponse):
                member = right > Right.READ or not project.public or is_member(request.user, project)
                shared = {
                    "member": member,
                    "project": project,
                    "api_root": f"/api/v1/projects/{project.slug}/",
                    "base_url": settings.BASE_URL,
                    "maintainer": right >= Right.MAINTAIN,
                    "suite_notices": project.suite_notices.order_by("-id")[:5]
                    if right >= Right.MAINTAIN
                    else [],
                    "admin": right >= Right.ADMIN,
                    "reads_logs": member or may_read_logs(request.user, project),
                }
                response.context_data = shared | (response.context_data or {})
            return response

        return guarded

    return decorate


def logged_in(view: View) -> View:
    """Guards a page that belongs to no project."""

    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        return view(request, **arguments) if request.user.is_authenticated else to_login(request)

    return guarded


def user_of(request: HttpRequest) -> User:
    """The user of a request that a guard has let in."""
    assert isinstance(request.user, User)
    return request.user


def query_params(request: HttpRequest, shape: type[T]) -> T:
    return read_query(request.GET.lists(), shape, strict=False)


def page_of(request: HttpRequest, rows: Sequence[T] | QuerySet[Any, T], size: int) -> Page[T]:
    return Paginator(rows, size).get_page(request.GET.get("page"))
