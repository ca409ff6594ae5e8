"""Merging one machine into another, or giving it a name that is free."""

from dataclasses import dataclass, field

from benchsite.projects.models import Project
from benchsite.results.marks import mark_for_analysis
from benchsite.results.merging import joins
from benchsite.results.merging.joins import Join
from benchsite.results.models import Device, Machine, Run, Series, Testbed
from benchsite.runs import DocumentError
from benchsite.storage import bulk


@dataclass
class MachinePlan:
    """`devices` and `testbeds` map each of the old machine's to its like on the new one, if there is one."""

    old: Machine
    name: str
    new: Machine | None
    devices: dict[Device, Device | None]
    testbeds: dict[Testbed, Testbed | None]
    joins: list[Join] = field(default_factory=list)
    moved: list[Series] = field(default_factory=list)


def plan(project: Project, old_name: str, new_name: str) -> MachinePlan:
    old = _checked(project, old_name, new_name)
    new = project.machines.filter(name=new_name).first()
    devices = {one.key: one for one in Device.objects.filter(machine__in=[new] if new else [])}
    testbeds = {(one.device.key, one.driver, one.variant): one for one in _testbeds(new)}
    planned = MachinePlan(
        old,
        new_name,
        new,
        {one: devices.get(one.key) for one in old.devices.order_by("key")},
        {one: testbeds.get((one.device.key, one.driver, one.variant)) for one in _testbeds(old)},
    )

    by_id = {one.id: one for one in [*planned.testbeds, *testbeds.values()]}
    series = Series.objects.defer("params").order_by("id")
    theirs = series.filter(testbed__in=bulk.among(one.id for one in testbeds.values()), archived=False)
    live = {(one.testbed_id, one.case): one for one in theirs}
    for one in series.filter(testbed__device__machine=old):
        one.testbed = by_id[one.testbed_id]
        home = planned.testbeds[one.testbed]
        if home and not one.archived and (twin := live.get((home.id, one.case))):
            twin.testbed = home
            planned.joins.append(Join.of(one, twin))
        else:
            planned.moved.append(one)
    return planned


def _checked(project: Project, old_name: str, new_name: str) -> Machine:
    aliases = dict(project.machine_aliases.values_list("name", "machine__name"))
    if old_name in aliases:
        raise DocumentError(f"{old_name} is already an alias of {aliases[old_name]}", "old")
    old = project.machines.filter(name=old_name).first()
    if old is None:
        raise DocumentError(f"this project has no machine {old_name}", "old")
    if new_name == old_name:
        raise DocumentError("it is the same as the old name", "new")
    if aliases.get(new_name, old_name) != old_name:
        raise DocumentError(
            f"{new_name} is an alias of {aliases[new_name]}: merge into that, or remove the alias", "new"
        )
    return old


def _testbeds(machine: Machine | None) -> list[Testbed]:
    testbeds = Testbed.objects.select_related("device__machine").order_by("id")
    return list(testbeds.filter(device__machine=machine)) if machine else []


def apply(project: Project, planned: MachinePlan) -> None:
    old, new = planned.old, planned.new
    if new is None:
        project.machine_aliases.filter(name=planned.name).delete()
        project.machines.filter(id=old.id).update(name=planned.name)
    else:
        joins.apply(planned.joins)
        _join_testbeds(planned)
        _join_devices(planned, new)
        # That takes in the rows of higher apps, such as jobs.
        for relation in Machine._meta.related_objects:
            getattr(old, str(relation.related_name)).update(machine=new)
        bulk.delete(Machine, [old.id])
        homes = [(twin or one).id for one, twin in planned.testbeds.items()]
        mark_for_analysis(Run.objects.filter(testbed__in=bulk.among(homes)))
    project.machine_aliases.create(name=old.name, machine=new or old)


def _join_testbeds(planned: MachinePlan) -> None:
    joined = {one: twin for one, twin in planned.testbeds.items() if twin}
    for one, twin in joined.items():
        one.series.update(testbed=twin)
        one.runs.update(testbed=twin)
    bulk.delete(Testbed, [one.id for one in joined])


def _join_devices(planned: MachinePlan, new: Machine) -> None:
    joined = {one: twin for one, twin in planned.devices.items() if twin}
    for one, twin in joined.items():
        one.testbeds.update(device=twin)
        earlier, later = sorted((one, twin), key=lambda device: device.last_run_at)
        new.devices.filter(id=twin.id).update(
            model=later.model or earlier.model,
            properties=later.properties or earlier.properties,
            last_run_at=later.last_run_at,
        )
    bulk.delete(Device, [one.id for one in joined])
    planned.old.devices.update(machine=new)
