"""What to measure, and the facts that every resulting run shares."""

import socket
import uuid
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from benchsite.runs import Device, Driver, Machine, RunDocument
from benchsite.runs.document import Purpose
from benchsite_collector import cores, host, processes
from benchsite_collector.config import Config, Variant
from benchsite_collector.source.revision import Revision


class Scope(NamedTuple):
    """Which testbeds to measure, by the names that their runs get. None is any."""

    device: str | None = None
    driver: str | None = None
    variant: str | None = None


@dataclass(frozen=True)
class Assignment:
    config: Config
    filters: list[str]
    purpose: Purpose
    revision: Revision
    params: dict[str, list[str]] = field(default_factory=dict)
    scope: Scope = field(default_factory=Scope)

    def covers(self, device_id: str | None, driver: str | None, variant: str | None) -> bool:
        """What is not known before measuring is given as None, and may be covered."""
        found = device_id and self.config.devices.get(device_id, device_id), driver, variant
        return all(
            None in (wanted, name) or wanted == name for wanted, name in zip(self.scope, found, strict=True)
        )

    def environ(self, variant: Variant) -> dict[str, str]:
        return processes.child_environment() | cores.variables(variant.cores) | variant.variables

    def empty_run(
        self, variant: Variant, device: Device, driver: Driver, started_at: datetime
    ) -> RunDocument:
        hostname, repository = socket.gethostname(), self.config.repository
        return RunDocument(
            id=f"{started_at:%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:12]}",
            purpose=self.purpose,
            started_at=started_at,
            machine=Machine(self.config.machine_name, hostname),
            device=replace(device, id=self.config.devices.get(device.id, device.id)),
            driver=replace(driver, from_commit=bool(repository and repository.driver == driver.name)),
            variant=variant.name,
            commit=self.revision.commit,
            pull_request=self.revision.pull_request,
            environment=host.environment(self.environ(variant), variant.env),
            telemetry=host.telemetry() | self.revision.telemetry,
            results=[],
        )
