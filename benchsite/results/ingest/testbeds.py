"""Finding the machine, device and testbed that a run belongs to. Call with the project's shared lock held."""

import re
from collections.abc import Iterable
from datetime import datetime

from benchsite import runs
from benchsite.projects.models import Project
from benchsite.results.models import Device, Machine, Testbed
from benchsite.results.names.spelling import find_named, trimmed
from benchsite.runs.vendors import is_amd
from benchsite.storage import bulk, locks

_TRADEMARK = re.compile(r"\((?:r|tm|c)\)|[®™©]")
_WORD = re.compile(r"[\w+#.]+")
# Vendors add and drop these between releases. Any other word may tell two drivers of one device apart.
_BRANDING = {"applications", "cpu", "driver", "for", "hd", "platform", "runtime", "uhd"}
_SYNONYMS = {"gpu": "graphics"}
_WITH_MACHINES = Testbed.objects.select_related("device__machine")


def known_machine(project: Project, name: str) -> Machine | None:
    return (
        project.machines.filter(name=name).first()
        or project.machines.filter(aliases__name__in=[name, trimmed(name)]).first()
        or find_named(project.machines.all(), "name", name)
    )


def machine_named(project: Project, name: str) -> Machine:
    """The machine of that name, which is stored if it is new."""
    if known := known_machine(project, name):
        return known
    locks.take(("machine", project.id, trimmed(name)))
    return known_machine(project, name) or project.machines.create(name=trimmed(name))


def lock_testbed(project: Project, document: runs.RunDocument) -> Testbed:
    """The run's testbed, locked against other uploads. A new one has an id, and awaits `store_if_new`."""
    testbed = _under_exact_names(project, document) or _under_other_names(
        project, _device(project, document), document
    )
    if testbed is None:
        machine = known_machine(project, document.machine.name)
        name = machine.name if machine else document.machine.name
        locks.take(("device", project.id, trimmed(name), trimmed(document.device.id)))
        device = _device(project, document)
        testbed = _under_other_names(project, device, document) or _new_testbed(project, device, document)
    locks.take(("testbed", testbed.id))
    if trimmed(testbed.driver) != trimmed(document.driver.name):
        _follow_name(testbed, trimmed(document.driver.name), document.started_at)
    return testbed


def store_if_new(testbed: Testbed, document: runs.RunDocument) -> None:
    """Stores the testbed, its device and its machine, as far as they are new."""
    if (device := testbed.device)._state.adding:
        device.machine = machine_named(testbed.project, document.machine.name)
        device.save()
    if testbed._state.adding:
        testbed.save(force_insert=True)


def update_device(device: Device, document: runs.RunDocument) -> None:
    """Gives the device the model and properties of its newest run, or any properties if it has none."""
    stated = {"model": document.device.model.strip(), "properties": document.device.properties}
    facts = {"last_run_at": document.started_at} | {name: fact for name, fact in stated.items() if fact}
    if Device.objects.filter(id=device.id, last_run_at__lte=document.started_at).update(**facts):
        vars(device).update(facts)
    elif stated["properties"] and not device.properties:
        device.properties = stated["properties"]
        device.save(update_fields=["properties"])


def _device(project: Project, document: runs.RunDocument) -> Device:
    """The run's device, which is not saved if it is new."""
    machine = known_machine(project, document.machine.name)
    known = find_named(machine.devices.all(), "key", document.device.id) if machine else None
    return known or Device(
        machine_id=machine.id if machine else None,
        key=trimmed(document.device.id),
        last_run_at=document.started_at,
    )


def _under_exact_names(project: Project, document: runs.RunDocument) -> Testbed | None:
    known = _WITH_MACHINES.filter(
        device__machine__project=project.id,
        device__machine__name=document.machine.name,
        device__key=document.device.id,
        driver=document.driver.name,
        variant=document.variant,
    )
    for testbed in known:
        testbed.project = project
        return testbed
    return None


def _under_other_names(project: Project, device: Device, document: runs.RunDocument) -> Testbed | None:
    """The device's testbed whose driver and variant are the run's, in any spelling or by a former name."""
    if device._state.adding:
        return None
    driver, variant = trimmed(document.driver.name), trimmed(document.variant).strip()
    siblings = [one for one in device.testbeds.order_by("-id") if trimmed(one.variant).strip() == variant]
    if named := [one for one in siblings if trimmed(one.driver) == driver]:
        return max(
            named, key=lambda one: (one.driver == document.driver.name, one.variant == document.variant)
        )
    if driver == "HIP" and is_amd(document.device.model) and "nvbench" in document.components:
        # Release 0.1.0 stored hipBench's runs under NVBench's driver.
        return formerly(project, driver, siblings) or formerly(project, "CUDA", siblings)
    return formerly(project, driver, siblings)


def _new_testbed(project: Project, device: Device, document: runs.RunDocument) -> Testbed:
    (testbed_id,) = bulk.reserve_ids(Testbed)
    driver, variant = trimmed(document.driver.name), trimmed(document.variant).strip()
    return Testbed(id=testbed_id, project=project, device=device, driver=driver, variant=variant)


def _follow_name(testbed: Testbed, driver: str, started_at: datetime) -> None:
    """Gives a testbed the driver name of its newest run, since jobs ask for a driver by name."""
    if not testbed.runs.filter(started_at__gt=started_at).exists():
        testbed.driver = driver
        testbed.save(update_fields=["driver"])


def formerly(project: Project, name: str, testbeds: Iterable[Testbed]) -> Testbed | None:
    """The first testbed whose driver was merged with this one, or differs from it only in branding."""
    aliases = {_essence(old): _essence(new) for old, new in project.driver_aliases.values_list("old", "new")}

    def meaning(driver: str) -> tuple[str, ...]:
        return aliases.get(words := _essence(driver), words)

    return next((one for one in testbeds if meaning(one.driver) == meaning(name)), None)


def _essence(name: str) -> tuple[str, ...]:
    words = [_SYNONYMS.get(word, word) for word in _WORD.findall(_TRADEMARK.sub(" ", name.casefold()))]
    essential = tuple(word for word in words if word not in _BRANDING)
    # In a short name such as "acme runtime" every word counts.
    return essential if len(essential) > 1 else (name.casefold(),)
