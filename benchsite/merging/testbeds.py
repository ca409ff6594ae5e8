"""Making two testbeds one, for merges of machines and of drivers."""

from collections.abc import Mapping

from benchsite.merging.joins import Join
from benchsite.results.models import Series, Testbed
from benchsite.storage import bulk

Twins = Mapping[Testbed, Testbed | None]


def pair_series(twins: Twins) -> tuple[list[Join], list[Series]]:
    """The series that have their like on the twin testbed, and those that have none."""
    by_id = {one.id: one for one in twins}
    series = Series.objects.defer("params").order_by("id")
    theirs = series.filter(testbed__in=bulk.among(one.id for one in twins.values() if one), archived=False)
    live = {(one.testbed_id, one.case): one for one in theirs}
    joins, moved = [], []
    for one in series.filter(testbed__in=bulk.among(by_id)):
        one.testbed = by_id[one.testbed_id]
        home = twins[one.testbed]
        if home and not one.archived and (twin := live.get((home.id, one.case))):
            twin.testbed = home
            joins.append(Join.of(one, twin))
        else:
            moved.append(one)
    return joins, moved


def join(twins: Twins) -> None:
    """Call once the series that have a like are joined to it."""
    joined = {one: twin for one, twin in twins.items() if twin}
    for one, twin in joined.items():
        one.series.update(testbed=twin)
        one.runs.update(testbed=twin)
    bulk.delete(Testbed, [one.id for one in joined])
