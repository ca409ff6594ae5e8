"""Making two series one, or two testbeds one, for any number of pairs at once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from django.db.models import F, OuterRef, Q, Subquery

from benchsite.errors import InputError
from benchsite.results import samples
from benchsite.results.models import Result, Series, SeriesAlias, Testbed
from benchsite.runs import units
from benchsite.storage import bulk

_ROWS_AT_ONCE = 10_000

Counterparts = Mapping[Testbed, Testbed | None]


class Join(NamedTuple):
    """Two series that become `new`, with its id and unit. `scale` converts the numbers of `old`."""

    old: Series
    new: Series
    scale: float

    @classmethod
    def of(cls, old: Series, new: Series) -> "Join":
        """The join of two series. Raises `InputError` if their units or directions disagree."""
        try:
            scale = units.factor(old.unit, new.unit) if old.unit and new.unit else 1.0
        except units.UnitError as error:
            raise _refusal(old, new, str(error), "Archive one of them") from None
        if old.better and new.better and old.better != new.better:
            cause = f"{old.better} is better in the one and {new.better} in the other"
            raise _refusal(old, new, cause, "Correct the direction, or archive one of them")
        return cls(old, new, scale)


def _refusal(old: Series, new: Series, cause: str, remedy: str) -> InputError:
    return InputError(
        f"series {old.id} ({old} on {old.testbed}) cannot join series {new.id}: {cause}. {remedy}"
    )


def old_ids_by_scale(joins: Sequence[Join]) -> dict[float, list[int]]:
    by_scale = defaultdict(list)
    for join in joins:
        by_scale[join.scale].append(join.old.id)
    return by_scale


def successor() -> Subquery:
    """For a row with a `series` that has been joined to another: the id of that other."""
    return Subquery(SeriesAlias.objects.filter(id=OuterRef("series")).values("series"))


def apply(joins: Sequence[Join]) -> None:
    """Joins the series. The transaction commits only if other rows move to the `successor` too."""
    old_ids = [join.old.id for join in joins]
    bulk.insert(SeriesAlias, ["id", "series"], ((join.old.id, join.new.id) for join in joins))
    SeriesAlias.objects.filter(series__in=bulk.among(old_ids)).update(series=successor())
    for scale, ids in old_ids_by_scale(joins).items():
        if scale != 1:
            _convert_details(ids, scale)
        Result.objects.filter(series__in=bulk.among(ids)).update(series=successor(), value=F("value") * scale)
    bulk.delete(Series, old_ids)

    # A series that has only ever failed has no unit yet.
    unsettled = [join for join in joins if not (join.new.unit and join.new.better)]
    settled = (
        Series(id=new.id, unit=new.unit or old.unit, better=new.better or old.better)
        for old, new, _ in unsettled
    )
    bulk.update(Series, ["unit", "better"], settled)


def _convert_details(series_ids: list[int], scale: float) -> None:
    """Scales samples and summaries, which SQL cannot do, a bounded number at a time."""
    detailed = Result.objects.filter(Q(samples__isnull=False) | Q(summary__isnull=False))
    detailed = detailed.filter(series__in=bulk.among(series_ids))
    run_ids = list(detailed.values_list("run", flat=True).distinct())
    at_once = max(1, _ROWS_AT_ONCE // len(series_ids))
    for start in range(0, len(run_ids), at_once):
        part = detailed.filter(run__in=run_ids[start : start + at_once])
        rows = part.values_list("samples", "summary", "series", "run")
        converted = (
            (
                samples.pack([sample * scale for sample in samples.unpack(packed)]),
                summary and samples.scaled_summary(summary, scale),
                series,
                run,
            )
            for packed, summary, series, run in rows
        )
        bulk.update_rows(Result, ["samples", "summary"], ["series", "run"], converted)


def pair_series(counterparts: Counterparts) -> tuple[list[Join], list[Series]]:
    """The series that have a counterpart on the other testbed, and those that have none."""
    by_id = {one.id: one for one in counterparts}
    series = Series.objects.defer("params").order_by("id")
    theirs = series.filter(testbed__in=[one.id for one in counterparts.values() if one], archived=False)
    live = {(one.testbed_id, one.case): one for one in theirs}
    joins, moved = [], []
    for one in series.filter(testbed__in=by_id):
        one.testbed = by_id[one.testbed_id]
        home = counterparts[one.testbed]
        if home and not one.archived and (counterpart := live.get((home.id, one.case))):
            counterpart.testbed = home
            joins.append(Join.of(one, counterpart))
        else:
            moved.append(one)
    return joins, moved


def join_testbeds(counterparts: Counterparts) -> None:
    """Moves each testbed's runs and remaining series to its counterpart, and deletes it."""
    joined = {one: counterpart for one, counterpart in counterparts.items() if counterpart}
    for one, counterpart in joined.items():
        one.series.update(testbed=counterpart)
        one.runs.update(testbed=counterpart)
    bulk.delete(Testbed, [one.id for one in joined])
