"""Making two testbeds one, for merges of machines and of drivers."""

from collections.abc import Mapping

from benchsite.merging.joins import Join
from benchsite.results.models import Series, Testbed
from benchsite.storage import bulk

Counterparts = Mapping[Testbed, Testbed | None]


def pair_series(counterparts: Counterparts) -> tuple[list[Join], list[Series]]:
    """The series that have their like on the twin testbed, and those that have none."""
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


def join(counterparts: Counterparts) -> None:
    """Call once the series that have a like are joined to it."""
    joined = {one: counterpart for one, counterpart in counterparts.items() if counterpart}
    for one, counterpart in joined.items():
        one.series.update(testbed=counterpart)
        one.runs.update(testbed=counterpart)
    bulk.delete(Testbed, [one.id for one in joined])
