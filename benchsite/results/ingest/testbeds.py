"""Finding the machine, device and testbed that a run belongs to. Call with the project's lock held."""

import re
from collections.abc import Iterable
from datetime import datetime

from benchsite import runs
from benchsite.projects.models import Project
from benchsite.results.models import Machine, Testbed
from benchsite.results.names.spelling import find_named, trimmed

_TRADEMARK = re.compile(r"\((?:r|tm|c)\)|[®™©]")
_WORD = re.compile(r"[\w+#.]+")
# Vendors add and drop these between releases. Any other word may tell two drivers of one device apart.
_BRANDING = {"applications", "cpu", "driver", "for", "hd", "platform", "runtime", "uhd"}
_SYNONYMS = {"gpu": "graphics"}


def known_machine(project: Project, name: str) -> Machine | None:
    return (
        project.machines.filter(name=name).first()
        or project.machines.filter(aliases__name__in=[name, trimmed(name)]).first()
        or find_named(project.machines.all(), "name", name)
    )


def machine_named(project: Project, name: str) -> Machine:
    return known_machine(project, name) or project.machines.create(name=trimmed(name))


def testbed_for(project: Project, document: runs.RunDocument) -> Testbed:
    """The run's testbed. It is stored if it is new, and its device is brought up to date."""
    known = project.testbeds.select_related("device__machine").filter(
        device__machine__name=document.machine.name,
        device__key=document.device.id,
        driver=document.driver.name,
        variant=document.variant,
    )
    testbed = next(iter(known), None) or _new_or_renamed_testbed(project, document)
    if document.started_at >= (device := testbed.device).last_run_at:
        device.last_run_at = document.started_at
        device.model = document.device.model.strip() or device.model
        device.properties = document.device.properties or device.properties
        device.save(update_fields=["last_run_at", "model", "properties"])
    return testbed


def _new_or_renamed_testbed(project: Project, document: runs.RunDocument) -> Testbed:
    machine = machine_named(project, document.machine.name)
    device = find_named(machine.devices.all(), "key", document.device.id) or machine.devices.create(
        key=trimmed(document.device.id), last_run_at=document.started_at
    )
    driver, variant = trimmed(document.driver.name), trimmed(document.variant).strip()
    siblings = [one for one in device.testbeds.order_by("-id") if trimmed(one.variant).strip() == variant]
    if named := [one for one in siblings if trimmed(one.driver) == driver]:
        return max(
            named, key=lambda one: (one.driver == document.driver.name, one.variant == document.variant)
        )
    if renamed := formerly(project, driver, siblings):
        _follow_name(renamed, driver, document.started_at)
        return renamed
    return device.testbeds.create(project=project, driver=driver, variant=variant)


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
