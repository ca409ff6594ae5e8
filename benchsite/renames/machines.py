"""Merging one machine into another, or giving it a name that is free."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Max, Min
from django.utils import timezone

from benchsite.errors import InputError
from benchsite.projects.models import Project
from benchsite.renames import joins
from benchsite.renames.joins import Join
from benchsite.results.models import Device, Machine, Run, Series, Testbed
from benchsite.results.pending import request_analysis
from benchsite.results.setups import card_model, is_known
from benchsite.storage import bulk

_LATELY = timedelta(days=7)


@dataclass
class MachinePlan:
    """What a merge will do. `devices` and `testbeds` map the old machine's to their counterparts."""

    old: Machine
    name: str
    new: Machine | None
    devices: dict[Device, Device | None]
    testbeds: dict[Testbed, Testbed | None]
    joins: list[Join]
    moved: list[Series]
    objections: list[str]


def plan(project: Project, old_name: str, new_name: str) -> MachinePlan:
    old = _checked(project, old_name, new_name)
    new = project.machines.filter(name=new_name).first()
    devices = {one.key: one for one in Device.objects.filter(machine__in=[new] if new else [])}
    homes = {(one.device.key, one.driver, one.variant): one for one in _testbeds(new)}
    counterparts = {one: homes.get((one.device.key, one.driver, one.variant)) for one in _testbeds(old)}
    return MachinePlan(
        old,
        new_name,
        new,
        {one: devices.get(one.key) for one in old.devices.order_by("key")},
        counterparts,
        *joins.pair_series(counterparts),
        objections=_objections(old, new) if new else [],
    )


def _objections(old: Machine, new: Machine) -> list[str]:
    """Why these look like two machines, and not like one that was renamed."""
    ours, theirs = _cards(old), _cards(new)
    swapped = any(theirs.get(key, model) != model for key, model in ours.items())
    models = set(ours.values()), set(theirs.values())
    # One of them may just not have measured all its cards.
    if not swapped and (models[0] <= models[1] or models[1] <= models[0]):
        return []
    if old.retired or new.retired or not _both_in_use(old, new):
        return []
    one, other = (", ".join(sorted(side)) for side in models)
    return [f"{old.name} ({one}) and {new.name} ({other}) are both in use and have different cards"]


def _cards(machine: Machine) -> dict[str, str]:
    return {one.key: card_model(one.model) for one in machine.devices.all() if is_known(one.model)}


def _both_in_use(*machines: Machine) -> bool:
    """Whether both have reported lately, or did so side by side."""
    spans = [
        Run.objects.filter(testbed__device__machine=one).aggregate(
            first=Min("started_at"), last=Max("started_at")
        )
        for one in machines
    ]
    if not all(span["last"] for span in spans):
        return False
    since = min(max(span["first"] for span in spans), timezone.now() - _LATELY)
    return all(span["last"] >= since for span in spans)


def _checked(project: Project, old_name: str, new_name: str) -> Machine:
    aliases = dict(project.machine_aliases.values_list("name", "machine__name"))
    if old_name in aliases:
        raise InputError(f"{old_name} is already an alias of {aliases[old_name]}", "old")
    old = project.machines.filter(name=old_name).first()
    if old is None:
        raise InputError(f"this project has no machine {old_name}", "old")
    if new_name == old_name:
        raise InputError("it is the same as the old name", "new")
    if aliases.get(new_name, old_name) != old_name:
        raise InputError(
            f"{new_name} is an alias of {aliases[new_name]}: merge into that, or remove the alias", "new"
        )
    return old


def _testbeds(machine: Machine | None) -> list[Testbed]:
    stored = Testbed.objects.select_related("device__machine").order_by("id")
    return list(stored.filter(device__machine=machine)) if machine else []


def apply(project: Project, planned: MachinePlan) -> None:
    old, new = planned.old, planned.new
    if new is None:
        project.machine_aliases.filter(name=planned.name).delete()
        project.machines.filter(id=old.id).update(name=planned.name)
    else:
        joins.apply(planned.joins)
        joins.join_testbeds(planned.testbeds)
        _join_devices(planned, new)
        # That takes in the rows of higher apps, such as jobs.
        for relation in Machine._meta.related_objects:
            getattr(old, str(relation.related_name)).update(machine=new)
        bulk.delete(Machine, [old.id])
        homes = [(counterpart or one).id for one, counterpart in planned.testbeds.items()]
        request_analysis(Run.objects.filter(testbed__in=homes))
    project.machine_aliases.create(name=old.name, machine=new or old)


def _join_devices(planned: MachinePlan, new: Machine) -> None:
    joined = {one: counterpart for one, counterpart in planned.devices.items() if counterpart}
    for one, counterpart in joined.items():
        one.testbeds.update(device=counterpart)
        earlier, later = sorted((one, counterpart), key=lambda device: device.last_run_at)
        new.devices.filter(id=counterpart.id).update(
            model=later.model or earlier.model,
            properties=later.properties or earlier.properties,
            last_run_at=later.last_run_at,
        )
    bulk.delete(Device, [one.id for one in joined])
    planned.old.devices.update(machine=new)
