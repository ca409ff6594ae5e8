from django.db.models import Case, Q, QuerySet, When

from benchsite.projects.models import Project
from benchsite.results.models import Result, Run, Series

_SEARCHED = [
    "label",
    "testbed__driver",
    "testbed__variant",
    "testbed__device__key",
    "testbed__device__model",
    "testbed__device__machine__name",
]
MOST_WORDS = 20


def series_of(project: Project) -> QuerySet[Series]:
    return Series.objects.filter(testbed__project=project).select_related("testbed__device__machine")


def resolve_series(project: Project, series_id: int) -> Series:
    """The series that this id stands for now. Raises `Series.DoesNotExist`."""
    series = series_of(project)
    return series.filter(id=series_id).first() or series.get(aliases__id=series_id)


def search_series(project: Project, words: str = "", archived: bool = False) -> QuerySet[Series]:
    """The series in whose name, device, driver, variant or machine every word occurs."""
    found = series_of(project).filter(archived=archived)
    for word in words.split()[:MOST_WORDS]:
        found = found.filter(Q(*((f"{field}__icontains", word) for field in _SEARCHED), _connector=Q.OR))
    return found


def results_of(run: Run) -> QuerySet[Result]:
    """Failures first, then by name. Shared text is read once, not once for each result."""
    results = run.results.select_related("series").prefetch_related("version", "message", "command", "log")
    return results.order_by(Case(When(status=Result.Status.FAILED, then=0), default=1), "series__label")
