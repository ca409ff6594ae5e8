"""What all routes share: access to the project, strict input, and paging."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from django.conf import settings
from django.core.exceptions import ValidationError as DjangoValidationError
from django.db import DataError
from django.db.models import Model, QuerySet
from rest_framework import exceptions, serializers
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from benchsite.contract.queries import LARGEST_ID, MOST_PER_PAGE, Paged, Sliced, read_query
from benchsite.contract.results import Page
from benchsite.projects import slugs
from benchsite.projects.access import Right, Visitor, is_outsider, may_read_logs, right_of
from benchsite.projects.models import Project, Token
from benchsite.projects.names import shorten_names
from benchsite.scheduling.enqueue import enqueue

M = TypeVar("M", bound=Model)
T = TypeVar("T")


class Strict(serializers.Serializer[Any]):
    """Refuses a field that it does not take, where DRF would ignore it and answer 200."""

    def to_internal_value(self, data: Any) -> Any:
        writable = [name for name, field in self.fields.items() if not field.read_only]
        if unknown := sorted(set(data) - set(writable)):
            raise exceptions.ValidationError({unknown[0]: [f"unknown field; expected {', '.join(writable)}"]})
        return super().to_internal_value(data)


def patterns() -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(max_length=200), max_length=100, required=False)


def bad_cursor() -> exceptions.ValidationError:
    return exceptions.ValidationError({"cursor": ["take it from a `next` link as it is"]})


class ProjectView(APIView):
    """A route of one project. A method that `needs` leaves out takes an admin, so none starts out open."""

    needs: ClassVar[dict[str, Right]] = {}
    makes_work: ClassVar[bool] = True
    project: Project

    def check_permissions(self, request: Request) -> None:
        slug = self.kwargs["slug"]
        token = request.auth if isinstance(request.auth, Token) else None
        own = token.project if token and token.project.slug == slug else None
        project = own or slugs.find(slug)
        right = right_of(token or request.user, project) if project else Right.NONE
        method = "GET" if request.method in ("HEAD", "OPTIONS") else str(request.method)
        needed = self.needs.get(method, Right.ADMIN) if hasattr(self, method.lower()) else Right.READ
        if project and right >= needed:
            self.project = project
        elif not token and not request.user.is_authenticated:
            raise exceptions.NotAuthenticated("send a token of this project as `Authorization: Bearer TOKEN`")
        elif right == Right.NONE:
            raise exceptions.NotFound(f"there is no project {slug} that these credentials open")
        else:
            scope = "upload" if needed == Right.UPLOAD else "admin"
            role = "an admin" if needed == Right.ADMIN else "a maintainer"
            raise exceptions.PermissionDenied(f"this needs {role}, or a token with the {scope} scope")

    def finalize_response(self, request: Request, response: Response, *args: Any, **kwargs: Any) -> Response:
        if request.method in ("POST", "PATCH", "DELETE") and self.makes_work and response.status_code < 300:
            enqueue(self.project)
        is_public = response.status_code == 200 and isinstance(response, Response) and self.project.public
        if is_public and is_outsider(self.visitor, self.project):
            shorten_names(response.data)
        return super().finalize_response(request, response, *args, **kwargs)

    @property
    def visitor(self) -> Visitor:
        return self.request.auth if isinstance(self.request.auth, Token) else self.request.user

    @property
    def actor(self) -> str:
        return str(self.visitor)

    @property
    def reads_logs(self) -> bool:
        return may_read_logs(self.visitor, self.project)

    def valid(self, shape: type[serializers.Serializer[Any]], instance: Any = None) -> dict[str, Any]:
        """The request's body, checked. With an instance, every field is optional."""
        checked = shape(instance, data=self.request.data, partial=instance is not None)
        checked.is_valid(raise_exception=True)
        return dict(checked.validated_data)

    def params(self, shape: type[T]) -> T:
        """The query string, checked. A misspelt filter is refused, as ignoring it would give too much."""
        return read_query(self.request.query_params.lists(), shape, strict=True)

    def link(self, parameter: str, value: object) -> str:
        return replace_query_param(self._own_address(), parameter, str(value))

    def _own_address(self) -> str:
        """The address of this request. A proxy may not pass on the name and port that it was called by."""
        if settings.BEHIND_TLS:
            return f"{settings.BASE_URL}{self.request.get_full_path()}"
        return self.request.build_absolute_uri()

    def page(self, rows: QuerySet[M], params: Paged, show: Callable[[M], Any]) -> Response:
        """One page of the rows, with a cursor to the next. They must be ordered by plain field names."""
        pager = CursorPagination()
        pager.ordering = tuple(map(str, rows.query.order_by))
        pager.page_size, pager.offset_cutoff = params.get("limit", 100), LARGEST_ID
        try:
            shown = pager.paginate_queryset(rows, self.request) or []
        except (ValueError, OverflowError, DataError, DjangoValidationError, exceptions.NotFound):
            raise bad_cursor() from None
        pager.base_url = self._own_address()
        return Response(Page([show(row) for row in shown], pager.get_next_link()))

    def sliced(self, whole: Page[Any], params: Sliced) -> Response:
        """One page of rows that are computed together, and so have no cursor."""
        start = params.get("offset", 0)
        stop = start + params.get("limit", MOST_PER_PAGE)
        whole.next = self.link("offset", stop) if stop < len(whole.results) else None
        whole.results = whole.results[start:stop]
        return Response(whole)
