"""Merging a driver's former name into its new one, on every device."""

from dataclasses import dataclass

from django.db.models import Max, Min

from benchsite.errors import InputError
from benchsite.projects.models import Project
from benchsite.renames import joins
from benchsite.renames.joins import Join
from benchsite.results.models import Run, Series, Testbed
from benchsite.results.pending import request_analysis


@dataclass
class DriverPlan:
    """What a merge will do. `testbeds` maps each with the old name to its counterpart, if any."""

    old: str
    new: str
    testbeds: dict[Testbed, Testbed | None]
    joins: list[Join]
    moved: list[Series]
    objections: list[str]


def plan(project: Project, old: str, new: str) -> DriverPlan:
    if old == new:
        raise InputError("it is the same as the old name", "new")
    named = project.testbeds.filter(driver__in=[old, new]).select_related("device__machine").order_by("id")
    homes = {(one.device_id, one.variant): one for one in named if one.driver == new}
    counterparts = {one: homes.get((one.device_id, one.variant)) for one in named if one.driver == old}
    if not counterparts:
        raise InputError(f"this project has no driver {old}", "old")
    objections = [
        f"{old} and {new} were in use side by side on {one.device.machine.name} ({one.device})"
        for one, counterpart in counterparts.items()
        if counterpart and _overlap(one, counterpart)
    ]
    return DriverPlan(old, new, counterparts, *joins.pair_series(counterparts), objections)


def _overlap(one: Testbed, other: Testbed) -> bool:
    spans = [side.runs.aggregate(first=Min("started_at"), last=Max("started_at")) for side in (one, other)]
    return all(span["first"] for span in spans) and bool(
        max(span["first"] for span in spans) <= min(span["last"] for span in spans)
    )


def apply(project: Project, planned: DriverPlan) -> None:
    """Carries out the plan. A testbed with only the old name keeps it until a run has the new one."""
    joins.apply(planned.joins)
    joins.join_testbeds(planned.testbeds)
    homes = [counterpart.id for counterpart in planned.testbeds.values() if counterpart]
    request_analysis(Run.objects.filter(testbed__in=homes))

    # Every name of the driver leads to the new one directly.
    aliases = project.driver_aliases
    former = {planned.old, *aliases.filter(old__in=[planned.old, planned.new]).values_list("new", flat=True)}
    aliases.filter(old=planned.new).delete()
    aliases.filter(new__in=former).update(new=planned.new)
    for name in sorted(former - {planned.new}):
        aliases.update_or_create(old=name, defaults={"new": planned.new})
